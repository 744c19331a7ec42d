# A 5 MHz FDD cell under OpenAirInterface's MAC, with its software UE: see docs/phone.md.
# The MAC's file is gnb-vnf.sa.band66.u0.25prb.nfapi.conf, which gives the frequencies.
version: 1
pool:
  devices: [cpu:1] # so small a cell is cheapest on the engine's own thread
control:
  socket: bbpool.sock
cells:
  - name: oai
    pci: 0
    scs_khz: 15
    prbs: 25
    antennas: 1
    fronthaul:
      transport: rfsim
      listen: 127.0.0.1:4043
    mac:
      nfapi: 127.0.0.1:50001
