cells:
  - &cell
    name: a
    pci: 1
    scs_khz: 30
    prbs: 24
    antennas: 2
    tdd_pattern: DDDSU
    fronthaul: &fronthaul
      {split: 7.2, transport: ethernet, interface: eth1, radio_mac: "02:00:5e:10:00:01", du_mac: 0A-1b-2C-3d-4E-5f,
       vlan: 5, vlan_priority: 3, mtu: 9000, clock: system, gps_alpha: 1228800, gps_beta: -3, all_prbs: sections,
       t1a_cp_dl_us: [250, 450], t1a_cp_ul_us: [200, 400], t1a_up_us: [100, 300], ta4_us: [-10, 300],
       compression: bfp, iq_bits: 9, compression_header: dynamic, uplink: {iq_bits: 12},
       downlink: {compression: none, iq_bits: 16, compression_header: static},
       uplink_eaxc: [0xffff, 0], downlink_eaxc: [4, 3]}
    uplink: {users: [{rnti: 1, mcs: 1}]}
    downlink: {users: [{rnti: 1, mcs: 1}]}
  - {<<: *cell, name: b, fronthaul: {<<: *fronthaul, vlan: 6}}
  - {<<: *cell, name: c, fronthaul: {split: 7.2, listen: 127.0.0.1:5000, radio: 127.0.0.1:5001}}
