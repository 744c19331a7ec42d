#!/usr/bin/env python3
"""check_python.py BBPOOL: times slots through the Python module, in turns with `bbpool bench` on the same work."""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt

import bbpool

ROUNDS, SECONDS, SLOTS = 5, 0.2, 4
TYPE_2 = {"type": 2, "length": 2, "cdm_groups_without_data": 3}
# PRBs, antennas, SNR and users.
CASES: dict[str, tuple[int, int, int, list[dict[str, Any]]]] = {
    "uplink-8x4": (24, 8, 15, [{"mcs": 20, "dmrs": {"ports": [port]}} for port in range(4)]),
    "uplink-4x1": (273, 4, 30, [{"mcs": 27, "mcs_table": "qam256"}]),
    "uplink-64x12": (51, 64, 5, [{"mcs": 20, "dmrs": {"ports": [port], **TYPE_2}} for port in range(12)]),
}


def slot_us(decoder: bbpool.Decoder, slots: list[npt.NDArray[Any]], ahead: int) -> float:
    count, start = 0, time.perf_counter()
    while time.perf_counter() < start + SECONDS:
        decoder.submit(slots[count % SLOTS], count % SLOTS)
        count += 1
        if count > ahead and not all(block.crc_ok for block in decoder.collect()):
            sys.exit("a block has failed, so this is not the benchmark's work")
    for _ in range(min(ahead, count)):
        decoder.collect()
    return 1e6 * (time.perf_counter() - start) / count


def row(program: str, name: str, folder: Path) -> str:
    prbs, antennas, snr, users = CASES[name]
    uplink = {"users": [{"rnti": rnti, **user} for rnti, user in enumerate(users, 1)]}
    cell = {"name": "a", "pci": 1, "scs_khz": 30, "prbs": prbs, "antennas": antennas, "uplink": uplink}
    config = folder / "cell.yaml"
    config.write_text(json.dumps({"pool": {"devices": "cpu:1"}, "cells": [cell]}))
    record = ["--record", str(folder / "rx.sigmf-meta"), "--slots", str(SLOTS), "--snr", str(snr)]
    subprocess.run([program, "radio", config, *record], check=True, capture_output=True)
    recorded = np.fromfile(folder / "rx.sigmf-data", "<i2").reshape(SLOTS, -1, antennas, 2)
    integers = list(np.ascontiguousarray(recorded.transpose(0, 2, 1, 3)))
    floats = [(slot / np.float32(32768)).view(np.complex64)[..., 0] for slot in integers]
    ways = [(bbpool.Decoder(config, form="ci16"), integers), (bbpool.Decoder(config), floats)]
    rounds = []
    for _ in range(ROUNDS):
        bench = [program, "bench", name, "--json", "--no-portable", "--seconds", str(SECONDS)]
        us = json.loads(subprocess.check_output(bench))["us"]
        rounds.append([us] + [slot_us(*way, ahead) / us for ahead in (0, 2) for way in ways])
    us, *ratios = map(statistics.median, zip(*rounds, strict=True))
    return f"| `{name}` | {us:.0f} | {' | '.join(f'{ratio:.2f}' for ratio in ratios)} |"


if __name__ == "__main__":
    print("| Case | bench, us | `ci16` | `cf32` | `ci16`, 3 in flight | `cf32`, 3 in flight |\n|---|" + "---:|" * 5)
    with tempfile.TemporaryDirectory() as scratch:
        for case in CASES:
            print(row(sys.argv[1], case, Path(scratch)))
