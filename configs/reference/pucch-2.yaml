# PUCCH format 2 as in TS 38.104 8.3.4: 4 HARQ-ACK bits on one symbol, or 22 bits on two with hopping.
#   bbpool bler configs/reference/pucch-2.yaml --cell ack-10mhz-4rx --channel TDLC300 --doppler-hz 100
version: 1
cells:
  - name: ack-10mhz-2rx
    pci: 0
    scs_khz: 30
    prbs: 24
    antennas: 2
    uplink:
      pucch:
        - {rnti: 1, format: 2, prb_start: 0, prbs: 4, symbol_start: 13, symbols: 1, harq_bits: 4}
  - name: ack-10mhz-4rx
    pci: 0
    scs_khz: 30
    prbs: 24
    antennas: 4
    uplink:
      pucch:
        - {rnti: 1, format: 2, prb_start: 0, prbs: 4, symbol_start: 13, symbols: 1, harq_bits: 4}
  - name: ack-100mhz-4rx
    pci: 0
    scs_khz: 30
    prbs: 273
    antennas: 4
    uplink:
      pucch:
        - {rnti: 1, format: 2, prb_start: 0, prbs: 4, symbol_start: 13, symbols: 1, harq_bits: 4}
  - name: uci-10mhz-2rx
    pci: 0
    scs_khz: 30
    prbs: 24
    antennas: 2
    uplink:
      pucch:
        - {rnti: 1, format: 2, prb_start: 0, prbs: 9, second_hop_prb: 15, symbol_start: 12, symbols: 2, csi1_bits: 22}
  - name: uci-10mhz-4rx
    pci: 0
    scs_khz: 30
    prbs: 24
    antennas: 4
    uplink:
      pucch:
        - {rnti: 1, format: 2, prb_start: 0, prbs: 9, second_hop_prb: 15, symbol_start: 12, symbols: 2, csi1_bits: 22}
  - name: uci-100mhz-4rx
    pci: 0
    scs_khz: 30
    prbs: 273
    antennas: 4
    uplink:
      pucch:
        - {rnti: 1, format: 2, prb_start: 0, prbs: 9, second_hop_prb: 264, symbol_start: 12, symbols: 2, csi1_bits: 22}
