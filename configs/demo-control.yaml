# The cell of demo.yaml, whose users make room for one of each control channel.
version: 1
control:
  socket: bbpool.sock
cells:
  - name: demo
    pci: 1
    scs_khz: 30
    bandwidth_mhz: 10
    antennas: 8
    carrier_hz: 3489420000
    tdd_pattern: DDDSU
    deadline_us: 10000
    fronthaul:
      listen: 127.0.0.1:5000
      radio: 127.0.0.1:5001
      mtu: 9000 # as loopback allows; fewer packets leave more of the cores
      wait_us: 5000 # the emulated radio shares the cores, and can be held up in mid-slot
    uplink:
      # Format B4 every 20 ms. The users give way to it in that slot.
      prach: {config_index: 148, prb_start: 6, root_index: 1, zero_correlation_zone: 14}
      pucch:
        - {rnti: 0x4611, format: 1, prb_start: 0, second_hop_prb: 23, symbol_start: 0, symbols: 14, harq_bits: 2}
        - {rnti: 0x4612, format: 3, prb_start: 23, second_hop_prb: 0, symbol_start: 0, symbols: 14, csi1_bits: 20}
        # These would fit the special slot too, but the users sound there.
        - {rnti: 0x4613, format: 0, prb_start: 1, symbol_start: 12, symbols: 2, harq_bits: 1, sr_bits: 1,
           period_slots: 5, offset_slots: 4}
        - {rnti: 0x4614, format: 2, prb_start: 22, symbol_start: 12, symbols: 2, harq_bits: 6,
           period_slots: 5, offset_slots: 4}
      users:
        - &up {rnti: 0x4601, mcs: 20, prb_start: 2, prbs: 20, dmrs: {ports: [0]}, srs: {symbol_start: 10}}
        - {<<: *up, rnti: 0x4602, dmrs: {ports: [1]}, srs: {symbol_start: 11}}
        - {<<: *up, rnti: 0x4603, dmrs: {ports: [2]}, srs: {symbol_start: 12}}
        - {<<: *up, rnti: 0x4604, dmrs: {ports: [3]}, srs: {symbol_start: 13}, uci: {harq_bits: 4}}
    downlink:
      precoding: zf
      lead_us: 10000
      deadline_us: 3000
      ssb: {positions: "00000010", period_ms: 20} # the block that lies in a special slot
      pdcch:
        - &dci {rnti: 0x4601, cce: 0, level: 2, bits: "101100111000111100001111100000111111000",
                coreset: {groups: "1111", symbols: 1}}
        - {<<: *dci, rnti: 0x4602, cce: 2}
      csi_rs:
        - {row: 4, bitmap: 1, density: 1, symbol: 13, period_slots: 20, offset_slots: 1}
      users:
        - &down {rnti: 0x4601, mcs: 20, symbol_start: 1, symbols: 13, dmrs: {ports: [0]}}
        - {<<: *down, rnti: 0x4602, dmrs: {ports: [1]}}
        - {<<: *down, rnti: 0x4603, dmrs: {ports: [2]}}
        - {<<: *down, rnti: 0x4604, dmrs: {ports: [3]}}
