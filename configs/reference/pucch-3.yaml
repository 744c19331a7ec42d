# PUCCH format 3 as in TS 38.104 8.3.5: 16 bits on 1 PRB and 14 symbols (test 1), or on 3 PRBs and 4 symbols (test 2).
#   bbpool bler configs/reference/pucch-3.yaml --cell test1-10mhz-4rx --channel TDLC300 --doppler-hz 100
version: 1
cells:
  - name: test1-10mhz-2rx
    pci: 0
    scs_khz: 30
    prbs: 24
    antennas: 2
    uplink:
      pucch:
        - {rnti: 1, format: 3, prb_start: 0, prbs: 1, second_hop_prb: 23, symbol_start: 0, symbols: 14, csi1_bits: 16}
  - name: test1-10mhz-4rx
    pci: 0
    scs_khz: 30
    prbs: 24
    antennas: 4
    uplink:
      pucch:
        - {rnti: 1, format: 3, prb_start: 0, prbs: 1, second_hop_prb: 23, symbol_start: 0, symbols: 14, csi1_bits: 16}
  - name: test1-100mhz-4rx
    pci: 0
    scs_khz: 30
    prbs: 273
    antennas: 4
    uplink:
      pucch:
        - {rnti: 1, format: 3, prb_start: 0, prbs: 1, second_hop_prb: 272, symbol_start: 0, symbols: 14, csi1_bits: 16}
  - name: test2-10mhz-2rx
    pci: 0
    scs_khz: 30
    prbs: 24
    antennas: 2
    uplink:
      pucch:
        - {rnti: 1, format: 3, prb_start: 0, prbs: 3, second_hop_prb: 21, symbol_start: 0, symbols: 4, csi1_bits: 16}
  - name: test2-10mhz-4rx
    pci: 0
    scs_khz: 30
    prbs: 24
    antennas: 4
    uplink:
      pucch:
        - {rnti: 1, format: 3, prb_start: 0, prbs: 3, second_hop_prb: 21, symbol_start: 0, symbols: 4, csi1_bits: 16}
  - name: test2-100mhz-4rx
    pci: 0
    scs_khz: 30
    prbs: 273
    antennas: 4
    uplink:
      pucch:
        - {rnti: 1, format: 3, prb_start: 0, prbs: 3, second_hop_prb: 270, symbol_start: 0, symbols: 4, csi1_bits: 16}
