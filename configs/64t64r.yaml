# A massive-MIMO radio as it is sold: O-RAN category B, with 64 antennas, 16 layers down and 8 up on 100 MHz. The radio
# forms the beams, with weights that the daemon makes from the users' SRS.
#
#   make demo CONFIG=configs/64t64r.yaml
version: 1
control:
  socket: bbpool.sock
cells:
  - name: massive
    pci: 4
    scs_khz: 30
    bandwidth_mhz: 100
    antennas: 64
    tdd_pattern: DDDSU
    fronthaul:
      split: 7.2
      category: B
      compression: bfp
      iq_bits: 9
      downlink: {compression: modulation}
      clock: system
      ta4_srs_us: [676, 1800]
      listen: 127.0.0.1:5020
      radio: 127.0.0.1:5021
      time_scale: 400 # slow motion, for two cores; 1 is the real pace
    uplink:
      channel_from: srs
      # Each four users have a DM-RS id of their own. All sound in every S slot, two to a comb and symbol.
      users:
        - {rnti: 0x4601, mcs: 20, dmrs: {ports: [0], id: 1}, srs: {symbol_start: 10, comb_offset: 0, cyclic_shift: 0}}
        - {rnti: 0x4602, mcs: 20, dmrs: {ports: [1], id: 1}, srs: {symbol_start: 10, comb_offset: 0, cyclic_shift: 4}}
        - {rnti: 0x4603, mcs: 20, dmrs: {ports: [2], id: 1}, srs: {symbol_start: 10, comb_offset: 1, cyclic_shift: 0}}
        - {rnti: 0x4604, mcs: 20, dmrs: {ports: [3], id: 1}, srs: {symbol_start: 10, comb_offset: 1, cyclic_shift: 4}}
        - {rnti: 0x4605, mcs: 20, dmrs: {ports: [0], id: 2}, srs: {symbol_start: 11, comb_offset: 0, cyclic_shift: 0}}
        - {rnti: 0x4606, mcs: 20, dmrs: {ports: [1], id: 2}, srs: {symbol_start: 11, comb_offset: 0, cyclic_shift: 4}}
        - {rnti: 0x4607, mcs: 20, dmrs: {ports: [2], id: 2}, srs: {symbol_start: 11, comb_offset: 1, cyclic_shift: 0}}
        - {rnti: 0x4608, mcs: 20, dmrs: {ports: [3], id: 2}, srs: {symbol_start: 11, comb_offset: 1, cyclic_shift: 4}}
    downlink:
      precoding: zf
      users:
        - {rnti: 0x4601, mcs: 20, dmrs: {ports: [0], id: 1}, srs: {symbol_start: 10, comb_offset: 0, cyclic_shift: 0}}
        - {rnti: 0x4602, mcs: 20, dmrs: {ports: [1], id: 1}, srs: {symbol_start: 10, comb_offset: 0, cyclic_shift: 4}}
        - {rnti: 0x4603, mcs: 20, dmrs: {ports: [2], id: 1}, srs: {symbol_start: 10, comb_offset: 1, cyclic_shift: 0}}
        - {rnti: 0x4604, mcs: 20, dmrs: {ports: [3], id: 1}, srs: {symbol_start: 10, comb_offset: 1, cyclic_shift: 4}}
        - {rnti: 0x4605, mcs: 20, dmrs: {ports: [0], id: 2}, srs: {symbol_start: 11, comb_offset: 0, cyclic_shift: 0}}
        - {rnti: 0x4606, mcs: 20, dmrs: {ports: [1], id: 2}, srs: {symbol_start: 11, comb_offset: 0, cyclic_shift: 4}}
        - {rnti: 0x4607, mcs: 20, dmrs: {ports: [2], id: 2}, srs: {symbol_start: 11, comb_offset: 1, cyclic_shift: 0}}
        - {rnti: 0x4608, mcs: 20, dmrs: {ports: [3], id: 2}, srs: {symbol_start: 11, comb_offset: 1, cyclic_shift: 4}}
        - {rnti: 0x4609, mcs: 20, dmrs: {ports: [0], id: 3}, srs: {symbol_start: 12, comb_offset: 0, cyclic_shift: 0}}
        - {rnti: 0x460a, mcs: 20, dmrs: {ports: [1], id: 3}, srs: {symbol_start: 12, comb_offset: 0, cyclic_shift: 4}}
        - {rnti: 0x460b, mcs: 20, dmrs: {ports: [2], id: 3}, srs: {symbol_start: 12, comb_offset: 1, cyclic_shift: 0}}
        - {rnti: 0x460c, mcs: 20, dmrs: {ports: [3], id: 3}, srs: {symbol_start: 12, comb_offset: 1, cyclic_shift: 4}}
        - {rnti: 0x460d, mcs: 20, dmrs: {ports: [0], id: 4}, srs: {symbol_start: 13, comb_offset: 0, cyclic_shift: 0}}
        - {rnti: 0x460e, mcs: 20, dmrs: {ports: [1], id: 4}, srs: {symbol_start: 13, comb_offset: 0, cyclic_shift: 4}}
        - {rnti: 0x460f, mcs: 20, dmrs: {ports: [2], id: 4}, srs: {symbol_start: 13, comb_offset: 1, cyclic_shift: 0}}
        - {rnti: 0x4610, mcs: 20, dmrs: {ports: [3], id: 4}, srs: {symbol_start: 13, comb_offset: 1, cyclic_shift: 4}}
