pool: {devices: "sim:a100*2"}
cells:
- {name: a, pci: 7, scs_khz: 120, prbs: 66, antennas: 2, fronthaul: {split: 7.2, compression: bfp, iq_bits: 9}}
