# A Foxconn RPQN, from OpenAirInterface's settings for it. UNTRIED ON HARDWARE: see docs/radios.md.
# Change the lines that say "yours". Check the level against the radio's manual: too much can damage it.
version: 1
cells:
  - name: foxconn
    pci: 1
    scs_khz: 30
    bandwidth_mhz: 100
    antennas: 4
    band: n78
    arfcn: 650000 # yours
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
      ignore_ecpri_size: true # as OCUDU has it for this radio
      uplink_prbs: all # try granted once the cell works
      uplink_eaxc: [0, 1, 2, 3]
      downlink_eaxc: [0, 1, 2, 3]
      prach_eaxc: [4, 5, 6, 7]
      t1a_cp_dl_us: [285, 470]
      t1a_cp_ul_us: [285, 429]
      t1a_up_us: [96, 196]
      ta4_us: [0, 75]
    uplink:
      prach: {config_index: 152, prb_start: 0, root_index: 1, zero_correlation_zone: 12} # format B4
    downlink:
      level_dbfs: -24
      ssb: {positions: "1", period_ms: 20}
    mac:
      socket: /run/bbpool/foxconn.fapi
      max_layers: 4
