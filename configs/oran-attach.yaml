# The cell of demo-attach.yaml over O-RAN 7.2x. The radio is asked for each PRACH occasion with section type 3.
#
#   make demo CONFIG=configs/oran-attach.yaml
version: 1
control:
  socket: bbpool.sock
cells:
  - name: oran
    pci: 1
    scs_khz: 30
    bandwidth_mhz: 10
    antennas: 4
    carrier_hz: 3489420000
    tdd_pattern: DDDSU
    deadline_us: 10000
    fronthaul:
      split: 7.2
      compression: bfp
      iq_bits: 9
      prach_eaxc: [4, 5, 6, 7]
      # Wider than a real radio's, for a host that is not set up for real time.
      t1a_cp_dl_us: [0, 2000]
      t1a_cp_ul_us: [0, 2000]
      t1a_up_us: [0, 1800]
      listen: 127.0.0.1:5014
      radio: 127.0.0.1:5015
      mtu: 9000 # as loopback allows; fewer packets leave more of the cores
      time_scale: 20 # slow motion, so that a small and busy host runs all three programs
      wait_us: 5000 # the emulated radio shares the cores, and can be held up in mid-slot
    uplink:
      prach: {config_index: 98, prb_start: 0, root_index: 1, zero_correlation_zone: 13} # format A2, three every 20 ms
    downlink:
      lead_us: 4000
      deadline_us: 2000
      ssb: {positions: "1", period_ms: 20}
    mac:
      socket: oran.fapi
      max_layers: 2
      slots_ahead: 14
