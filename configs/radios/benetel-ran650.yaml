# A Benetel RAN650, from OpenAirInterface's settings for it. UNTRIED ON HARDWARE: see docs/radios.md.
# Change the lines that say "yours". Check the level against the radio's manual: too much can damage it.
version: 1
cells:
  - name: benetel
    pci: 1
    scs_khz: 30
    bandwidth_mhz: 100
    antennas: 4
    band: n77
    arfcn: 663360 # yours
    tdd_pattern: DDDSU
    fronthaul:
      split: 7.2
      transport: ethernet
      interface: eth1 # yours
      radio_mac: 02:00:00:00:00:01 # yours
      vlan: 5 # yours
      mtu: 9000
      clock: system
      compression: bfp
      iq_bits: 9
      uplink_prbs: all # try granted once the cell works
      uplink_eaxc: [0, 1, 2, 3]
      downlink_eaxc: [0, 1, 2, 3]
      prach_eaxc: [4, 5, 6, 7]
      t1a_cp_dl_us: [419, 470]
      t1a_cp_ul_us: [285, 336]
      t1a_up_us: [294, 345]
      ta4_us: [0, 200]
    uplink:
      prach: {config_index: 152, prb_start: 0, root_index: 1, zero_correlation_zone: 0} # format B4
    downlink:
      level_dbfs: -12
      ssb: {positions: "1", period_ms: 20}
    mac:
      socket: /run/bbpool/benetel.fapi
      max_layers: 4
