# docs/kubernetes.md describes these. `bbpool plan CONFIG --hosts N` writes `cells`, `hosts`, `gpus` and `config.pool`.

image:
  repository: bbpool # built from the Containerfile; there is no public one
  tag: "" # the chart's appVersion
  pullPolicy: IfNotPresent
imagePullSecrets: []

# As in the daemon's configuration. This one is on the pod's loopback, and in slow motion, for `bbpool radio`.
cells:
  - name: demo
    pci: 1
    scs_khz: 30
    bandwidth_mhz: 10
    antennas: 8
    carrier_hz: 3489420000
    tdd_pattern: DDDSU
    deadline_us: 10000
    fronthaul: {listen: "127.0.0.1:5000", radio: "127.0.0.1:5001", mtu: 9000, wait_us: 5000, time_scale: 20}
    uplink:
      users: &users
        - {rnti: 17921, mcs: 20, dmrs: {ports: [0]}, srs: {symbol_start: 12}}
        - {rnti: 17922, mcs: 20, dmrs: {ports: [1]}, srs: {symbol_start: 13}}
    downlink: {precoding: zf, lead_us: 10000, deadline_us: 3000, users: *users}

# The configuration's other keys, such as pool, log and realtime. The chart sets control, metrics and standby.
config: {}

# A pod for each entry, with the names of its `cells`. Without any, one pod has all the cells. An entry may also have a
# `name`, and its own value for any of the keys from `gpus` to `affinity`.
hosts: []

gpus: 0
gpuResource: nvidia.com/gpu
cpus: 2 # whole cores, at least 2
memory: 4Gi
# SR-IOV interfaces, through Multus: [{name: fronthaul, interface: fh0, resource: intel.com/sriov_netdevice}].
# Other keys of an entry, such as namespace, mac and ips, go to Multus as they are.
networks: []
runtimeClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}

# Gives the engine one of the pod's cores, and the devices the others. The kubelet needs cpuManagerPolicy: static.
pinCpus: true

# A second pod for each host, on another node. A cell then sends only while its pod holds its Lease.
standby:
  enabled: false
  silenceMs: 5000

metricsPort: 9464
serviceMonitor:
  enabled: auto # if the cluster has that kind; or true, or false
  interval: 15s
  labels: {}

startupSeconds: 300 # for warming the devices up
# The default profile forbids io_uring, and the daemon then uses recvmmsg.
seccompProfile: {type: RuntimeDefault}
priorityClassName: ""
podAnnotations: {}
# Further volumes, such as one that holds a MAC's socket.
volumes: []
volumeMounts: []
