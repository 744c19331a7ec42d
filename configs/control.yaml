# 20 MHz and 4 antennas, with one of each control channel beside two users. Without a MAC, they repeat for ever.
version: 1
control:
  socket: bbpool.sock
cells:
  - name: control
    pci: 1
    scs_khz: 30
    bandwidth_mhz: 20
    antennas: 4
    carrier_hz: 3489420000
    tdd_pattern: DDDSU
    deadline_us: 10000
    fronthaul:
      listen: 127.0.0.1:5010
      radio: 127.0.0.1:5011
      mtu: 9000 # as loopback allows; fewer packets leave more of the cores
      wait_us: 5000 # the emulated radio shares the cores, and can be held up in mid-slot
    uplink:
      # Format B4 in the last slot of each frame. The first user gives way to it there.
      prach: {config_index: 159, prb_start: 4, root_index: 1, zero_correlation_zone: 14}
      pucch:
        - {rnti: 0x4601, format: 1, prb_start: 0, second_hop_prb: 50, symbol_start: 0, symbols: 14, harq_bits: 2}
        - {rnti: 0x4602, format: 0, prb_start: 1, symbol_start: 12, symbols: 2, harq_bits: 1, sr_bits: 1}
        - {rnti: 0x4603, format: 3, prb_start: 2, prbs: 2, symbol_start: 0, symbols: 14, csi1_bits: 40,
           period_slots: 20, offset_slots: 4}
      users:
        - {rnti: 0x4601, mcs: 20, prb_start: 4, prbs: 23}
        - {rnti: 0x4602, mcs: 20, prb_start: 27, prbs: 23, uci: {harq_bits: 4}}
    downlink:
      lead_us: 10000
      deadline_us: 3000
      matrices:
        - {pmi: 1, layers: [{real: [0.5, 0.5, 0.5, 0.5]}]}
        - {pmi: 2, layers: [{real: [0.5, 0, -0.5, 0], imag: [0, 0.5, 0, -0.5]}]}
      # Two beams, in the first slot of every other frame. The first user gives way to them there.
      ssb: {positions: "11", period_ms: 20, subcarrier_start: 0, pmi: [1, 2]}
      pdcch:
        - &dci {rnti: 0x4601, cce: 0, level: 4, bits: "101100111000111100001111100000111111000",
                coreset: {groups: "11111111", symbols: 1, interleaving: {bundle: 6, rows: 2}}}
        - {<<: *dci, rnti: 0x4602, cce: 4, level: 2}
      csi_rs:
        - {row: 4, bitmap: 1, density: 1, symbol: 13, period_slots: 20, offset_slots: 1}
      users:
        - {rnti: 0x4601, mcs: 20, prbs: 26, symbol_start: 1, symbols: 13, dmrs: {ports: [0, 1]}}
        - {rnti: 0x4602, mcs: 20, prb_start: 26, symbol_start: 1, symbols: 13, dmrs: {ports: [0, 1]}}
