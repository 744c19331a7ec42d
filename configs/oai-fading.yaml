# oai-n78-24prb.yaml with 8 antennas, which hear two UEs through fading channels: see docs/phone.md.
version: 1
control:
  socket: bbpool.sock
cells:
  - name: oai
    pci: 0
    scs_khz: 30
    prbs: 24
    antennas: 8
    fronthaul:
      transport: rfsim
      listen: 127.0.0.1:4043
      rfsim:
        noise_dbfs: -60 # about 20 dB below a UE's PUSCH, on each antenna
        ues:
          - {channel: TDLA30, doppler_hz: 10, noise_dbfs: -60}
          - {channel: TDLC300, doppler_hz: 50, delay_ns: 1000, noise_dbfs: -60}
    mac:
      nfapi: 127.0.0.1:50001
