cells: [{name: a, pci: 7, scs_khz: 15, prbs: 4, antennas: 2, uplink: {users: [{rnti: 1, mcs: 3}]}}]
