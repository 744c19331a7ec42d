# What `bbpool demo` runs: a whole TDD cell under the test MAC, whose UEs attach by random access. To run it by hand:
#
#   bbpoold -c configs/demo-attach.yaml
#   bbpool radio configs/demo-attach.yaml
#   bbpool mac configs/demo-attach.yaml --attach --seconds 10
#   bbpoolctl -s bbpool.sock attaches
version: 1
control:
  socket: bbpool.sock
cells:
  - name: demo
    pci: 1
    scs_khz: 30
    bandwidth_mhz: 10
    antennas: 4
    carrier_hz: 3489420000
    tdd_pattern: DDDSU
    deadline_us: 10000
    fronthaul:
      listen: 127.0.0.1:5000
      radio: 127.0.0.1:5001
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
      socket: demo.fapi
      max_layers: 2
      slots_ahead: 14
