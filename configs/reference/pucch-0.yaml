# PUCCH format 0 as in TS 38.104 8.3.2: one HARQ-ACK bit on one symbol, or on two with hopping.
#   bbpool bler configs/reference/pucch-0.yaml --cell short-10mhz-4rx --channel TDLC300 --doppler-hz 100
version: 1
cells:
  - name: short-10mhz-2rx
    pci: 0
    scs_khz: 30
    prbs: 24
    antennas: 2
    uplink:
      pucch:
        - {rnti: 1, format: 0, prb_start: 0, prbs: 1, symbol_start: 13, symbols: 1, harq_bits: 1}
  - name: short-10mhz-4rx
    pci: 0
    scs_khz: 30
    prbs: 24
    antennas: 4
    uplink:
      pucch:
        - {rnti: 1, format: 0, prb_start: 0, prbs: 1, symbol_start: 13, symbols: 1, harq_bits: 1}
  - name: short-100mhz-4rx
    pci: 0
    scs_khz: 30
    prbs: 273
    antennas: 4
    uplink:
      pucch:
        - {rnti: 1, format: 0, prb_start: 0, prbs: 1, symbol_start: 13, symbols: 1, harq_bits: 1}
  - name: long-10mhz-2rx
    pci: 0
    scs_khz: 30
    prbs: 24
    antennas: 2
    uplink:
      pucch:
        - {rnti: 1, format: 0, prb_start: 0, prbs: 1, second_hop_prb: 23, symbol_start: 12, symbols: 2, harq_bits: 1}
  - name: long-10mhz-4rx
    pci: 0
    scs_khz: 30
    prbs: 24
    antennas: 4
    uplink:
      pucch:
        - {rnti: 1, format: 0, prb_start: 0, prbs: 1, second_hop_prb: 23, symbol_start: 12, symbols: 2, harq_bits: 1}
  - name: long-100mhz-4rx
    pci: 0
    scs_khz: 30
    prbs: 273
    antennas: 4
    uplink:
      pucch:
        - {rnti: 1, format: 0, prb_start: 0, prbs: 1, second_hop_prb: 272, symbol_start: 12, symbols: 2, harq_bits: 1}
