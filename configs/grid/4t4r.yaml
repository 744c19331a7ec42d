# 100 MHz and 4 antennas, as 9-bit O-RAN samples, with a busy cell's control channels. Six users fill the rest of the
# carrier at the highest MCS, with two layers each in the uplink and four in the downlink. For `bbpool plan` and
# `make gpu-check`.
version: 1
cells:
  - name: 4t4r
    pci: 1
    scs_khz: 30
    bandwidth_mhz: 100
    antennas: 4
    tdd_pattern: DDDSUUDDDD
    fronthaul: {split: 7.2, compression: bfp, iq_bits: 9}
    uplink:
      users:
        - &up {rnti: 1, prb_start: 5, prbs: 44, mcs: 27, mcs_table: qam256, dmrs: {ports: [0, 1]}}
        - {<<: *up, rnti: 2, prb_start: 49}
        - {<<: *up, rnti: 3, prb_start: 93}
        - {<<: *up, rnti: 4, prb_start: 137}
        - {<<: *up, rnti: 5, prb_start: 181}
        - {<<: *up, rnti: 6, prb_start: 225, prbs: 43}
      # 24 in every U slot, on five PRBs at each edge.
      pucch:
        - &f0 {rnti: 101, format: 0, prb_start: 1, second_hop_prb: 271, symbol_start: 0, symbols: 2, harq_bits: 2}
        - {<<: *f0, rnti: 102, symbol_start: 0, cyclic_shift: 1}
        - {<<: *f0, rnti: 103, symbol_start: 2, cyclic_shift: 0}
        - {<<: *f0, rnti: 104, symbol_start: 2, cyclic_shift: 1}
        - {<<: *f0, rnti: 105, symbol_start: 4, cyclic_shift: 0}
        - {<<: *f0, rnti: 106, symbol_start: 4, cyclic_shift: 1}
        - &f1 {rnti: 107, format: 1, prb_start: 0, second_hop_prb: 272, symbol_start: 0, symbols: 14, harq_bits: 2}
        - {<<: *f1, rnti: 108, occ_index: 0, cyclic_shift: 3}
        - {<<: *f1, rnti: 109, occ_index: 0, cyclic_shift: 6}
        - {<<: *f1, rnti: 110, occ_index: 0, cyclic_shift: 9}
        - {<<: *f1, rnti: 111, occ_index: 1, cyclic_shift: 0}
        - {<<: *f1, rnti: 112, occ_index: 1, cyclic_shift: 3}
        - {<<: *f1, rnti: 113, occ_index: 1, cyclic_shift: 6}
        - {<<: *f1, rnti: 114, occ_index: 1, cyclic_shift: 9}
        - &f2 {rnti: 115, format: 2, prb_start: 1, prbs: 2, symbol_start: 6, symbols: 2, harq_bits: 4, csi1_bits: 16}
        - {<<: *f2, rnti: 116, symbol_start: 8}
        - {<<: *f2, rnti: 117, prb_start: 270, symbol_start: 6, csi1_bits: 6}
        - {<<: *f2, rnti: 118, prb_start: 270, symbol_start: 8, csi1_bits: 6}
        - &f3 {rnti: 119, format: 3, prb_start: 3, second_hop_prb: 269, symbol_start: 0, symbols: 14, csi1_bits: 40}
        - {<<: *f3, rnti: 120, prb_start: 269, second_hop_prb: 3}
        - {<<: *f3, rnti: 121, prb_start: 4, second_hop_prb: 268}
        - {<<: *f3, rnti: 122, prb_start: 268, second_hop_prb: 4}
        - &f4 {rnti: 123, format: 4, prb_start: 272, second_hop_prb: 0, symbol_start: 0, symbols: 14, csi1_bits: 20}
        - {<<: *f4, rnti: 124, occ_index: 1}
    downlink:
      users:
        - &down {rnti: 1, prb_start: 0, prbs: 45, symbol_start: 1, symbols: 13, mcs: 27, mcs_table: qam256,
                 dmrs: {ports: [0, 1, 2, 3]}}
        - {<<: *down, rnti: 2, prb_start: 45}
        - {<<: *down, rnti: 3, prb_start: 90}
        - {<<: *down, rnti: 4, prb_start: 135}
        - {<<: *down, rnti: 5, prb_start: 180}
        - {<<: *down, rnti: 6, prb_start: 225}
      # The fourth user gives way to it, in one slot of 40.
      ssb: {period_ms: 20, subcarrier_start: 1680}
      # 12 in every D and S slot, which fill 44 of the first symbol's 45 CCEs.
      pdcch:
        - &dci
          rnti: 1
          cce: 0
          level: 8
          bits: "110100001101000011010001000000001100001101100101"
          coreset:
            groups: "111111111111111111111111111111111111111111111"
            symbols: 1
            interleaving: {bundle: 6, rows: 3}
        - {<<: *dci, rnti: 2, cce: 8, level: 8}
        - {<<: *dci, rnti: 3, cce: 16, level: 4}
        - {<<: *dci, rnti: 4, cce: 20, level: 4}
        - {<<: *dci, rnti: 5, cce: 24, level: 4}
        - {<<: *dci, rnti: 6, cce: 28, level: 4}
        - {<<: *dci, rnti: 1, cce: 32, level: 2}
        - {<<: *dci, rnti: 2, cce: 34, level: 2}
        - {<<: *dci, rnti: 3, cce: 36, level: 2}
        - {<<: *dci, rnti: 4, cce: 38, level: 2}
        - {<<: *dci, rnti: 5, cce: 40, level: 2}
        - {<<: *dci, rnti: 6, cce: 42, level: 2}
