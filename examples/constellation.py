#!/usr/bin/env python3
"""Sends a PUSCH with py3gpp through an echo and noise, receives it with bbpool, and plots the constellation.

pip install py3gpp matplotlib
python constellation.py [OUT.png]
"""

import sys
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import numpy.typing as npt
import py3gpp as nr  # type: ignore[import-untyped]

import bbpool

PCI, RNTI, PRBS, ANTENNAS, SNR_DB = 1, 0x4601, 24, 4, 18
MCS, MODULATION, BITS, RATE = 20, "64QAM", 6, 567 / 1024  # TS 38.214 table 5.1.3.1-1
DMRS_SYMBOLS = [2, 11]
Samples = npt.NDArray[np.complex128]


def transmit(bits: npt.NDArray[np.int64]) -> Samples:
    """Slot 0. A PUSCH of one layer is coded and mapped as a PDSCH is."""
    info = nr.nrDLSCHInfo(len(bits), RATE)
    code_blocks = nr.nrCodeBlockSegmentLDPC(nr.nrCRCEncode(bits, info["CRC"])[:, 0], info["BGN"])
    coded = nr.nrRateMatchLDPC(nr.nrLDPCEncode(code_blocks, info["BGN"]), PRBS * 144 * BITS, 0, MODULATION, 1)
    grid = np.zeros((14, 12 * PRBS), complex)
    data = nr.nrPDSCH([coded.astype(int)], [MODULATION], 1, PCI, RNTI)
    grid[np.setdiff1d(range(14), DMRS_SYMBOLS)] = data.reshape(12, -1)
    for symbol in DMRS_SYMBOLS:
        pilots = nr.nrPRBS((symbol + 1) * (2 * PCI + 1) * 2**17 + 2 * PCI, 12 * PRBS)
        grid[symbol, ::2] = np.sqrt(2) * nr.nrSymbolModulate(pilots, "QPSK")
    carrier = nr.nrCarrierConfig(NSizeGrid=PRBS, SubcarrierSpacing=30)
    return np.asarray(nr.nrOFDMModulate(carrier=carrier, grid=grid.T, SampleRate=512 * 30e3)[0])


def propagate(sent: Samples, random: np.random.Generator) -> Samples:
    def gaussian(*shape: int) -> Samples:
        return random.normal(scale=0.5**0.5, size=(*shape, 2)).view(np.complex128)[..., 0]

    received = 0.9 * gaussian(ANTENNAS, 1) * sent + 0.44 * gaussian(ANTENNAS, 1) * np.roll(sent, 6)
    noise = np.std(sent) * np.sqrt(512 / (12 * PRBS)) * 10 ** (-SNR_DB / 20)
    return np.asarray(received + noise * gaussian(*received.shape))


def main(picture: str = "constellation.png") -> None:
    random = np.random.default_rng(1)
    bits = random.integers(0, 2, int(nr.nrTBS(MODULATION, 1, PRBS, 144, RATE)))
    samples = propagate(transmit(bits), random)

    with tempfile.TemporaryDirectory() as folder:
        config = Path(folder, "cell.yaml")
        config.write_text(f"cells: [{{name: a, pci: {PCI}, scs_khz: 30, prbs: {PRBS}, antennas: {ANTENNAS}}}]")
        with bbpool.Decoder(config, details=True) as decoder:
            (block,) = decoder.decode(samples, slot=0, grants=[{"rnti": RNTI, "mcs": MCS}])
    print(block)
    if block.payload != np.packbits(bits).tobytes() or block.symbols is None:
        sys.exit("The block that was received is not the one that was sent.")

    _, axes = plt.subplots(figsize=(5, 5))
    axes.plot(block.symbols.real, block.symbols.imag, ".", markersize=2)
    axes.set(title=f"{MODULATION} after the equaliser, SINR {block.sinr_db} dB", xlabel="I", ylabel="Q", aspect=1)
    plt.savefig(picture, bbox_inches="tight")
    print(f"The block is the one that was sent; see {picture}.")


if __name__ == "__main__":
    main(*sys.argv[1:2])
