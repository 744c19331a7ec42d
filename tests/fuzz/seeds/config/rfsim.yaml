cells:
  - name: a
    pci: 1
    scs_khz: 30
    prbs: 24
    antennas: 8
    fronthaul:
      transport: rfsim
      listen: 127.0.0.1:4043
      n_ta_offset: 39936
      rfsim:
        noise_dbfs: -70
        real_time: true
        ues: [{}, {channel: TDLA30, antennas: 2, doppler_hz: 10, delay_ns: 1000, gain_db: -3, noise_dbfs: -60}]
