# PUCCH format 1 as in TS 38.104 8.3.3: two HARQ-ACK bits.
#   bbpool bler configs/reference/pucch-1.yaml --cell 10mhz-4rx --channel TDLC300 --doppler-hz 100
version: 1
cells:
  - name: 10mhz-2rx
    pci: 0
    scs_khz: 30
    prbs: 24
    antennas: 2
    uplink:
      pucch:
        - {rnti: 1, format: 1, prb_start: 0, prbs: 1, second_hop_prb: 23, symbol_start: 0, symbols: 14, harq_bits: 2}
  - name: 10mhz-4rx
    pci: 0
    scs_khz: 30
    prbs: 24
    antennas: 4
    uplink:
      pucch:
        - {rnti: 1, format: 1, prb_start: 0, prbs: 1, second_hop_prb: 23, symbol_start: 0, symbols: 14, harq_bits: 2}
  - name: 100mhz-4rx
    pci: 0
    scs_khz: 30
    prbs: 273
    antennas: 4
    uplink:
      pucch:
        - {rnti: 1, format: 1, prb_start: 0, prbs: 1, second_hop_prb: 272, symbol_start: 0, symbols: 14, harq_bits: 2}
