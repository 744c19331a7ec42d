# bbpool's configuration; see bbpool.yaml(5). After a change: systemctl reload bbpool
version: 1

pool:
  devices: auto # every GPU, or else the CPU; or a list such as [cuda:0, cuda:1]

# output:
#   blocks: /var/lib/bbpool/blocks.jsonl

# metrics:
#   listen: 127.0.0.1:9464

# standby: # for `bbpoolctl upgrade`, or a second daemon
#   locks: /run/bbpool

# realtime:
#   engine_cpus: 2
#   device_cpus: 3-7
#   priority: 50
#   lock_memory: true

# A small cell on loopback, to begin with. `bbpool radio` with this file plays its radio and users.
cells:
  - name: example
    pci: 1
    scs_khz: 30
    bandwidth_mhz: 10
    antennas: 8
    tdd_pattern: DDDSU
    deadline_us: 10000
    fronthaul:
      listen: 127.0.0.1:5100
      wait_us: 5000
    uplink:
      users:
        - {rnti: 0x4601, mcs: 20, dmrs: {ports: [0]}}
        - {rnti: 0x4602, mcs: 20, dmrs: {ports: [1]}}
