#!/usr/bin/env python3
"""python_cases.py FOLDER...: the shared SigMF recordings and downlink grids, through the installed Python module."""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
import yaml

import bbpool

CONTENT = ("sfn", "slot", "rnti", "harq", "sr", "csi1", "csi2", "preamble", "payload")


def lines_of(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_text().splitlines()]


def in_slot(lines: list[dict[str, Any]], slot: int, per_frame: int) -> list[dict[str, Any]]:
    return [line for line in lines if (line["sfn"], line["slot"]) == (slot // per_frame % 1024, slot % per_frame)]


def content_of(lines: list[dict[str, Any]]) -> list[str]:
    return sorted(str([line.get(key) for key in CONTENT]) for line in lines)


def check_uplink(folder: Path, per_frame: int) -> bool:
    meta = json.loads((folder / "rx.sigmf-meta").read_text())
    values = np.fromfile(
        folder / "rx.sigmf-data", {"ci16_le": "<i2", "cf32_le": "<f4"}[meta["global"]["core:datatype"]]
    )
    grants = lines_of(folder / "grants.jsonl") if (folder / "grants.jsonl").exists() else None
    decoder, slot, got = bbpool.Decoder(folder / "cell.yaml"), meta["captures"][0].get("bbpool:first_slot", 0), []
    samples = values.astype(np.float32).view(np.complex64).reshape(-1, decoder.antennas).T
    while samples.shape[1] >= (length := decoder.slot_samples(slot)):
        for result in decoder.decode(samples[:, :length], slot, grants and in_slot(grants, slot, per_frame)):
            got.append({**vars(result), "payload": result.payload and result.payload.hex()})
        samples, slot = samples[:, length:], slot + 1
    return content_of(got) == content_of(lines_of(folder / "expected.jsonl"))


def check_downlink(folder: Path, per_frame: int) -> bool:
    stored, blocks = np.load(folder / "grid.npz"), lines_of(folder / "blocks.jsonl")
    encoder = bbpool.Encoder(folder / "cell.yaml", form="grid")
    slots = enumerate(stored["grid"], int(stored["first_slot"]))
    return all(np.allclose(encoder.encode(in_slot(blocks, n, per_frame), n), grid, atol=2e-3) for n, grid in slots)


def main(folders: list[Path]) -> int:
    outcomes = []
    for folder in folders:
        per_frame = 10 * yaml.safe_load((folder / "cell.yaml").read_text())["cells"][0]["scs_khz"] // 15
        for name, check in (("rx.sigmf-meta", check_uplink), ("grid.npz", check_downlink)):
            if (folder / name).exists():
                outcomes.append(check(folder, per_frame))
                if not outcomes[-1]:
                    print(f"{folder.name} is not as expected")
    print(f"{sum(outcomes)} passed, {outcomes.count(False)} failed")
    return not all(outcomes)


if __name__ == "__main__":
    sys.exit(main([Path(name) for name in sys.argv[1:]]))
