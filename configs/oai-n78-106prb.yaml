# A 40 MHz TDD cell under OpenAirInterface's MAC, with its software UE: see docs/phone.md.
# The MAC's file is gnb.sa.band78.106prb.rfsim.conf, which gives the frequencies and the TDD pattern.
version: 1
pool:
  devices: [cpu:1] # so small a cell is cheapest on the engine's own thread
control:
  socket: bbpool.sock
cells:
  - name: oai
    pci: 0
    scs_khz: 30
    prbs: 106
    antennas: 1
    fronthaul:
      transport: rfsim
      listen: 127.0.0.1:4043
    mac:
      nfapi: 127.0.0.1:50001
