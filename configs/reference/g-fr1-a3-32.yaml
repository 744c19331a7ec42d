# The fixed reference channel G-FR1-A3-32 of TS 38.104 8.2.2: 10 MHz, with transform precoding.
#   bbpool bler configs/reference/g-fr1-a3-32.yaml --cell 4rx --channel TDLB100 --doppler-hz 400 --harq 4
version: 1
cells:
  - name: 2rx
    pci: 0
    scs_khz: 30
    prbs: 24
    antennas: 2
    uplink:
      users:
        - {rnti: 1, mcs: 2, transform_precoding: true}
  - name: 4rx
    pci: 0
    scs_khz: 30
    prbs: 24
    antennas: 4
    uplink:
      users:
        - {rnti: 1, mcs: 2, transform_precoding: true}
  - name: 8rx
    pci: 0
    scs_khz: 30
    prbs: 24
    antennas: 8
    uplink:
      users:
        - {rnti: 1, mcs: 2, transform_precoding: true}
