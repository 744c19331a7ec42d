# A cell for tools/scripts/check-upgrade.sh. It is small, so that two daemons and the radio keep the real pace on two cores.
version: 1
pool: {devices: cpu:1}
realtime: {priority: 50}
cells:
  - name: small
    pci: 1
    scs_khz: 30
    prbs: 24
    antennas: 2
    tdd_pattern: DDDSU
    deadline_us: 10000
    fronthaul: {listen: 127.0.0.1:5090, radio: 127.0.0.1:5091, mtu: 9000, wait_us: 5000}
    uplink:
      users: &users [{rnti: 0x4601, mcs: 10, srs: {}}]
    downlink: {precoding: zf, lead_us: 10000, deadline_us: 3000, users: *users}
