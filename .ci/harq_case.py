#!/usr/bin/env python3
"""Check HARQ against the oracle's transmitter: harq_case.py ORACLE FOLDER BBPOOL [OPTIONS OF DECODE]

Two users send each block four times, in two processes, at SNRs where the first transmission cannot be decoded.
"""

import argparse
import importlib
import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
import yaml

VERSIONS = [0, 2, 3, 1]
PROCESSES = [0, 15]
SLOTS = 2 * len(VERSIONS) * len(PROCESSES)
USERS = [{"rnti": 1, "mcs": 20, "dmrs": {"ports": [0]}}, {"rnti": 2, "mcs": 22, "prbs": 9, "dmrs": {"ports": [2]}}]
CELL: dict[str, Any] = {"name": "a", "pci": 3, "scs_khz": 30, "prbs": 51, "antennas": 8, "uplink": {"users": USERS}}


def write_case(folder: Path, snr_db: float) -> list[dict[str, Any]]:
    """Returns the blocks that were sent."""
    nr, make = importlib.import_module("nr"), importlib.import_module("make_case")
    air = argparse.Namespace(channel="TDLB100", delay_ns=0, doppler_hz=10, offset_hz=0)
    rng = np.random.default_rng(1)
    kept, samples, sent, grants = {}, [], [], []
    for slot in range(SLOTS):
        turn, process = slot // len(PROCESSES) % len(VERSIONS), PROCESSES[slot % len(PROCESSES)]
        grid = make.noise(rng, CELL["antennas"], nr.SYMBOLS, 12 * CELL["prbs"]) * 10 ** (-snr_db / 20)
        for keys, user in zip(USERS, nr.users_of(CELL), strict=True):
            user.rv = VERSIONS[turn]
            if turn == 0:
                kept[user.rnti, process] = rng.integers(0, 2, nr.tb_bits(user), dtype=np.uint8)
            bits = kept[user.rnti, process]
            grid += np.einsum(
                "alsk,lsk->ask", make.channel(rng, CELL, 1, air), nr.slot_grid(user, bits, CELL["prbs"], slot)
            )
            sent.append(make.block(CELL, 0, slot, user.rnti, bits) | {"turn": turn})
            grants.append(keys | {"sfn": 0, "slot": slot, "rv": user.rv, "harq_id": process, "new_data": turn == 0})
        samples.append(nr.ofdm(grid, make.fft_size(CELL), CELL["scs_khz"], slot, 0))
    (folder / "cell.yaml").write_text(yaml.safe_dump({"cells": [CELL]}))
    make.write_blocks(folder / "grants.jsonl", grants)
    make.write_sigmf(folder, CELL, np.concatenate(samples, axis=1), 0)
    return sent


def is_right(sent: dict[str, Any], block: dict[str, Any], last_failure: int, first_success: int) -> bool:
    if block.get("transmissions", 1) != sent["turn"] + 1:
        return False
    if block["crc_ok"]:
        return bool(block["payload"] == sent["payload"] and sent["turn"] > last_failure)
    return bool(sent["turn"] < first_success)


def main() -> int:
    sys.path.insert(0, sys.argv[1])
    folder, results = Path(sys.argv[2]), []
    folder.mkdir(parents=True, exist_ok=True)
    # Between these two turns, it depends on the fading.
    for snr_db, last_failure, first_success in [(0.5, 0, 2), (-3.5, 1, 3)]:
        sent = write_case(folder, snr_db)
        files = [folder / "cell.yaml", folder / "rx.sigmf-meta", "--grants", folder / "grants.jsonl"]
        command = [sys.argv[3], "decode", *map(str, files), *sys.argv[4:]]
        lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
        for block, line in zip(sent, lines, strict=True):
            results.append(is_right(block, json.loads(line), last_failure, first_success))
            if not results[-1]:
                print(f"at {snr_db} dB, transmission {block['turn'] + 1}: {line[:150]}")
    print(f"{sum(results)} passed, {len(results) - sum(results)} failed")
    return int(not all(results))


if __name__ == "__main__":
    sys.exit(main())
