# PUCCH format 4 as in TS 38.104 8.3.6: 22 bits, without or with additional DM-RS.
#   bbpool bler configs/reference/pucch-4.yaml --cell 10mhz-4rx --channel TDLC300 --doppler-hz 100
version: 1
cells:
  - name: 10mhz-2rx
    pci: 0
    scs_khz: 30
    prbs: 24
    antennas: 2
    uplink:
      pucch:
        - {rnti: 1, format: 4, prb_start: 0, prbs: 1, second_hop_prb: 23, symbol_start: 0, symbols: 14, occ_length: 2, csi1_bits: 22}
  - name: 10mhz-4rx
    pci: 0
    scs_khz: 30
    prbs: 24
    antennas: 4
    uplink:
      pucch:
        - {rnti: 1, format: 4, prb_start: 0, prbs: 1, second_hop_prb: 23, symbol_start: 0, symbols: 14, occ_length: 2, csi1_bits: 22}
  - name: 100mhz-4rx
    pci: 0
    scs_khz: 30
    prbs: 273
    antennas: 4
    uplink:
      pucch:
        - {rnti: 1, format: 4, prb_start: 0, prbs: 1, second_hop_prb: 272, symbol_start: 0, symbols: 14, occ_length: 2, csi1_bits: 22}
  - name: dmrs-10mhz-2rx
    pci: 0
    scs_khz: 30
    prbs: 24
    antennas: 2
    uplink:
      pucch:
        - {rnti: 1, format: 4, prb_start: 0, prbs: 1, second_hop_prb: 23, symbol_start: 0, symbols: 14, occ_length: 2,
           additional_dmrs: true, csi1_bits: 22}
  - name: dmrs-10mhz-4rx
    pci: 0
    scs_khz: 30
    prbs: 24
    antennas: 4
    uplink:
      pucch:
        - {rnti: 1, format: 4, prb_start: 0, prbs: 1, second_hop_prb: 23, symbol_start: 0, symbols: 14, occ_length: 2,
           additional_dmrs: true, csi1_bits: 22}
  - name: dmrs-100mhz-4rx
    pci: 0
    scs_khz: 30
    prbs: 273
    antennas: 4
    uplink:
      pucch:
        - {rnti: 1, format: 4, prb_start: 0, prbs: 1, second_hop_prb: 272, symbol_start: 0, symbols: 14, occ_length: 2,
           additional_dmrs: true, csi1_bits: 22}
