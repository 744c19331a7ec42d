# 100 MHz and 4 antennas, as 9-bit O-RAN samples. Six users fill the carrier at the highest MCS, with two layers each in
# the uplink and four in the downlink. For `bbpool plan` and `make gpu-check`.
version: 1
cells:
  - name: 4t4r
    pci: 1
    scs_khz: 30
    bandwidth_mhz: 100
    antennas: 4
    tdd_pattern: DDDSUUDDDD
    fronthaul: {split: 7.2, compression: bfp, iq_bits: 9}
    uplink:
      users:
        - &up {rnti: 1, prb_start: 0, prbs: 45, mcs: 27, mcs_table: qam256, dmrs: {ports: [0, 1]}}
        - {<<: *up, rnti: 2, prb_start: 45}
        - {<<: *up, rnti: 3, prb_start: 90}
        - {<<: *up, rnti: 4, prb_start: 135}
        - {<<: *up, rnti: 5, prb_start: 180}
        - {<<: *up, rnti: 6, prb_start: 225}
    downlink:
      users:
        - &down {rnti: 1, prb_start: 0, prbs: 45, mcs: 27, mcs_table: qam256, dmrs: {ports: [0, 1, 2, 3]}}
        - {<<: *down, rnti: 2, prb_start: 45}
        - {<<: *down, rnti: 3, prb_start: 90}
        - {<<: *down, rnti: 4, prb_start: 135}
        - {<<: *down, rnti: 5, prb_start: 180}
        - {<<: *down, rnti: 6, prb_start: 225}
