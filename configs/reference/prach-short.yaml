# Short PRACH formats at 30 kHz as in TS 38.104 8.4.2 and table A.6-1, in every slot.
#   bbpool bler configs/reference/prach-short.yaml --cell b4-4rx --preamble 0 --channel awgn
version: 1
cells:
  - name: b4-2rx
    pci: 0
    scs_khz: 30
    prbs: 24
    antennas: 2
    uplink:
      prach: {config_index: 217, root_index: 0, zero_correlation_zone: 14}
  - name: b4-4rx
    pci: 0
    scs_khz: 30
    prbs: 24
    antennas: 4
    uplink:
      prach: {config_index: 217, root_index: 0, zero_correlation_zone: 14}
  - name: b4-8rx
    pci: 0
    scs_khz: 30
    prbs: 24
    antennas: 8
    uplink:
      prach: {config_index: 217, root_index: 0, zero_correlation_zone: 14}
  - name: a1-4rx
    pci: 0
    scs_khz: 30
    prbs: 24
    antennas: 4
    uplink:
      prach: {config_index: 106, root_index: 0, zero_correlation_zone: 14}
  - name: a2-4rx
    pci: 0
    scs_khz: 30
    prbs: 24
    antennas: 4
    uplink:
      prach: {config_index: 135, root_index: 0, zero_correlation_zone: 14}
  - name: a3-4rx
    pci: 0
    scs_khz: 30
    prbs: 24
    antennas: 4
    uplink:
      prach: {config_index: 165, root_index: 0, zero_correlation_zone: 14}
  - name: c0-4rx
    pci: 0
    scs_khz: 30
    prbs: 24
    antennas: 4
    uplink:
      prach: {config_index: 234, root_index: 0, zero_correlation_zone: 14}
  - name: c2-4rx
    pci: 0
    scs_khz: 30
    prbs: 24
    antennas: 4
    uplink:
      prach: {config_index: 254, root_index: 0, zero_correlation_zone: 14}
