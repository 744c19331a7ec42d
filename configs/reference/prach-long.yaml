# PRACH format 0 as in TS 38.104 8.4.2 and table A.6-1, in every subframe.
#   bbpool bler configs/reference/prach-long.yaml --cell 4rx --preamble 32 --channel awgn
version: 1
cells:
  - name: 2rx
    pci: 0
    scs_khz: 30
    prbs: 24
    antennas: 2
    uplink:
      prach: {config_index: 27, root_index: 22, zero_correlation_zone: 1}
  - name: 4rx
    pci: 0
    scs_khz: 30
    prbs: 24
    antennas: 4
    uplink:
      prach: {config_index: 27, root_index: 22, zero_correlation_zone: 1}
  - name: 8rx
    pci: 0
    scs_khz: 30
    prbs: 24
    antennas: 8
    uplink:
      prach: {config_index: 27, root_index: 22, zero_correlation_zone: 1}
