# 64x16-both.yaml with the control load of 4t4r.yaml, whose downlink is beamformed here. For `bbpool plan`.
version: 1
cells:
  - name: m64x16
    pci: 1
    scs_khz: 30
    bandwidth_mhz: 100
    antennas: 64
    tdd_pattern: DDDSU
    fronthaul: {split: 7.2, compression: bfp, iq_bits: 9}
    uplink:
      channel_from: srs
      users:
        - &up {rnti: 0x4601, mcs: 20, prb_start: 5, prbs: 263,
               dmrs: {ports: [0], id: 1}, srs: {symbol_start: 10}}
        - {<<: *up, rnti: 0x4602, dmrs: {ports: [1], id: 1}, srs: {symbol_start: 10, comb_offset: 0, cyclic_shift: 4}}
        - {<<: *up, rnti: 0x4603, dmrs: {ports: [2], id: 1}, srs: {symbol_start: 10, comb_offset: 1, cyclic_shift: 0}}
        - {<<: *up, rnti: 0x4604, dmrs: {ports: [3], id: 1}, srs: {symbol_start: 10, comb_offset: 1, cyclic_shift: 4}}
        - {<<: *up, rnti: 0x4605, dmrs: {ports: [0], id: 2}, srs: {symbol_start: 11, comb_offset: 0, cyclic_shift: 0}}
        - {<<: *up, rnti: 0x4606, dmrs: {ports: [1], id: 2}, srs: {symbol_start: 11, comb_offset: 0, cyclic_shift: 4}}
        - {<<: *up, rnti: 0x4607, dmrs: {ports: [2], id: 2}, srs: {symbol_start: 11, comb_offset: 1, cyclic_shift: 0}}
        - {<<: *up, rnti: 0x4608, dmrs: {ports: [3], id: 2}, srs: {symbol_start: 11, comb_offset: 1, cyclic_shift: 4}}
        - {<<: *up, rnti: 0x4609, dmrs: {ports: [0], id: 3}, srs: {symbol_start: 12, comb_offset: 0, cyclic_shift: 0}}
        - {<<: *up, rnti: 0x460a, dmrs: {ports: [1], id: 3}, srs: {symbol_start: 12, comb_offset: 0, cyclic_shift: 4}}
        - {<<: *up, rnti: 0x460b, dmrs: {ports: [2], id: 3}, srs: {symbol_start: 12, comb_offset: 1, cyclic_shift: 0}}
        - {<<: *up, rnti: 0x460c, dmrs: {ports: [3], id: 3}, srs: {symbol_start: 12, comb_offset: 1, cyclic_shift: 4}}
        - {<<: *up, rnti: 0x460d, dmrs: {ports: [0], id: 4}, srs: {symbol_start: 13, comb_offset: 0, cyclic_shift: 0}}
        - {<<: *up, rnti: 0x460e, dmrs: {ports: [1], id: 4}, srs: {symbol_start: 13, comb_offset: 0, cyclic_shift: 4}}
        - {<<: *up, rnti: 0x460f, dmrs: {ports: [2], id: 4}, srs: {symbol_start: 13, comb_offset: 1, cyclic_shift: 0}}
        - {<<: *up, rnti: 0x4610, dmrs: {ports: [3], id: 4}, srs: {symbol_start: 13, comb_offset: 1, cyclic_shift: 4}}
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
      precoding: zf
      users:
        - &down {rnti: 0x4601, mcs: 20, symbol_start: 1, symbols: 13,
                 dmrs: {ports: [0], id: 1}}
        - {<<: *down, rnti: 0x4602, dmrs: {ports: [1], id: 1}}
        - {<<: *down, rnti: 0x4603, dmrs: {ports: [2], id: 1}}
        - {<<: *down, rnti: 0x4604, dmrs: {ports: [3], id: 1}}
        - {<<: *down, rnti: 0x4605, dmrs: {ports: [0], id: 2}}
        - {<<: *down, rnti: 0x4606, dmrs: {ports: [1], id: 2}}
        - {<<: *down, rnti: 0x4607, dmrs: {ports: [2], id: 2}}
        - {<<: *down, rnti: 0x4608, dmrs: {ports: [3], id: 2}}
        - {<<: *down, rnti: 0x4609, dmrs: {ports: [0], id: 3}}
        - {<<: *down, rnti: 0x460a, dmrs: {ports: [1], id: 3}}
        - {<<: *down, rnti: 0x460b, dmrs: {ports: [2], id: 3}}
        - {<<: *down, rnti: 0x460c, dmrs: {ports: [3], id: 3}}
        - {<<: *down, rnti: 0x460d, dmrs: {ports: [0], id: 4}}
        - {<<: *down, rnti: 0x460e, dmrs: {ports: [1], id: 4}}
        - {<<: *down, rnti: 0x460f, dmrs: {ports: [2], id: 4}}
        - {<<: *down, rnti: 0x4610, dmrs: {ports: [3], id: 4}}
      # All users give way to it, in one slot of 40.
      ssb: {period_ms: 20, pmi: 1}
      # 12 in every D and S slot, which fill 44 of the first symbol's 45 CCEs.
      pdcch:
        - &dci
          rnti: 0x4601
          cce: 0
          level: 8
          bits: "101011111011001011011101000001111101101001101101"
          pmi: 1
          coreset:
            groups: "111111111111111111111111111111111111111111111"
            symbols: 1
            interleaving: {bundle: 6, rows: 3}
        - {<<: *dci, rnti: 0x4602, cce: 8, level: 8, pmi: 2}
        - {<<: *dci, rnti: 0x4603, cce: 16, level: 4, pmi: 1}
        - {<<: *dci, rnti: 0x4604, cce: 20, level: 4, pmi: 2}
        - {<<: *dci, rnti: 0x4605, cce: 24, level: 4, pmi: 1}
        - {<<: *dci, rnti: 0x4606, cce: 28, level: 4, pmi: 2}
        - {<<: *dci, rnti: 0x4607, cce: 32, level: 2, pmi: 1}
        - {<<: *dci, rnti: 0x4608, cce: 34, level: 2, pmi: 2}
        - {<<: *dci, rnti: 0x4609, cce: 36, level: 2, pmi: 1}
        - {<<: *dci, rnti: 0x460a, cce: 38, level: 2, pmi: 2}
        - {<<: *dci, rnti: 0x460b, cce: 40, level: 2, pmi: 1}
        - {<<: *dci, rnti: 0x460c, cce: 42, level: 2, pmi: 2}
      # Two beams over all antennas.
      matrices:
        - pmi: 1
          layers:
            - real: [0.125, 0.125, 0.125, 0.125, 0.125, 0.125, 0.125, 0.125,
                     0.125, 0.125, 0.125, 0.125, 0.125, 0.125, 0.125, 0.125,
                     0.125, 0.125, 0.125, 0.125, 0.125, 0.125, 0.125, 0.125,
                     0.125, 0.125, 0.125, 0.125, 0.125, 0.125, 0.125, 0.125,
                     0.125, 0.125, 0.125, 0.125, 0.125, 0.125, 0.125, 0.125,
                     0.125, 0.125, 0.125, 0.125, 0.125, 0.125, 0.125, 0.125,
                     0.125, 0.125, 0.125, 0.125, 0.125, 0.125, 0.125, 0.125,
                     0.125, 0.125, 0.125, 0.125, 0.125, 0.125, 0.125, 0.125]
        - pmi: 2
          layers:
            - real: [0.125, -0.125, 0.125, -0.125, 0.125, -0.125, 0.125, -0.125,
                     0.125, -0.125, 0.125, -0.125, 0.125, -0.125, 0.125, -0.125,
                     0.125, -0.125, 0.125, -0.125, 0.125, -0.125, 0.125, -0.125,
                     0.125, -0.125, 0.125, -0.125, 0.125, -0.125, 0.125, -0.125,
                     0.125, -0.125, 0.125, -0.125, 0.125, -0.125, 0.125, -0.125,
                     0.125, -0.125, 0.125, -0.125, 0.125, -0.125, 0.125, -0.125,
                     0.125, -0.125, 0.125, -0.125, 0.125, -0.125, 0.125, -0.125,
                     0.125, -0.125, 0.125, -0.125, 0.125, -0.125, 0.125, -0.125]
