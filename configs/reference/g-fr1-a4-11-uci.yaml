# UCI on PUSCH as in TS 38.104 8.2.3: the fixed reference channel G-FR1-A4-11 with 5 + 2 or 20 + 20 bits of CSI.
#   bbpool bler configs/reference/g-fr1-a4-11-uci.yaml --measure uci --cell 7bit --channel TDLC300 --doppler-hz 100
version: 1
cells:
  - name: 7bit
    pci: 0
    scs_khz: 30
    prbs: 24
    antennas: 2
    uplink:
      users:
        - {rnti: 1, mcs: 16, uci: {csi1_bits: 5, csi2_bits: 2, beta_harq: 11, beta_csi1: 13, beta_csi2: 13, alpha: 1}}
  - name: 40bit
    pci: 0
    scs_khz: 30
    prbs: 24
    antennas: 2
    uplink:
      users:
        - {rnti: 1, mcs: 16, uci: {csi1_bits: 20, csi2_bits: 20, beta_harq: 11, beta_csi1: 13, beta_csi2: 13, alpha: 1}}
  # The standard has no test of HARQ-ACK on PUSCH. This is for DTX taken as ACK, with --silent.
  - name: ack
    pci: 0
    scs_khz: 30
    prbs: 24
    antennas: 2
    uplink:
      users:
        - {rnti: 1, mcs: 16, uci: {harq_bits: 2, beta_harq: 11, alpha: 1}}
