#!/usr/bin/env python3
"""Check captures against the oracle: check_captures.py ORACLE BBPOOL inspect|encode FOLDER... [-- ARGS]

`inspect` must find what each folder's cell.yaml says of its capture, and the block that it prints must decode that.
`encode` gives each downlink case split 7.2 in a seeded format, and its capture must hold the oracle's grid.
"""

import importlib
import json
import random
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pcap_files
import yaml

oracle: dict[str, Any] = {}


def run(*command: object) -> str:
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True, timeout=600)
    if done.returncode:
        raise ValueError(f"exit status {done.returncode}: {done.stderr.strip()[-300:]}")
    return done.stdout


def check_inspect(bbpool: str, folder: Path, work: Path, extra: list[str]) -> None:
    cell = yaml.safe_load((folder / "cell.yaml").read_text())["cells"][0]
    link, report = cell["fronthaul"], json.loads(run(bbpool, "inspect", folder / "rx.pcap", "--json"))
    wanted = {key: link[key] for key in ("compression", "iq_bits", "compression_header")}
    wanted |= {key: cell[key] for key in ("prbs", "scs_khz")}
    wanted |= {"eaxc": sorted(link.get("uplink_eaxc", range(cell["antennas"]))), "uplane_messages": report["packets"]}
    for key, value in wanted.items():
        if report[key] != value:
            raise ValueError(f"{key} is {report[key]}, not {value}")
    cell["fronthaul"] = yaml.safe_load(report["yaml"])["fronthaul"]
    # No capture tells the antennas' order, and a reduction to beams depends on it.
    cell["uplink"].pop("beams", None)
    (work / "cell.yaml").write_text(yaml.safe_dump({"version": 1, "cells": [cell]}))
    for file in ("rx.pcap", "expected.jsonl"):
        (work / file).symlink_to((folder / file).resolve())
    oracle["check"].check_uplink(bbpool, work, extra)


def read_grid(path: Path, cell: dict[str, Any], slots: int) -> Any:  # noqa: ANN401
    """[slot, antenna, symbol, subcarrier], with NaN where nothing was sent."""
    link = cell["fronthaul"]
    bits, bfp, start = link["iq_bits"], link["compression"] == "bfp", 16 + 2 * (link["compression_header"] == "dynamic")
    grid = np.full((slots, cell["antennas"], 14, 12 * cell["prbs"]), np.nan, complex)
    weights = np.array([-(1 << bits - 1), *(1 << np.arange(bits - 2, -1, -1))])
    for message in (pcap_files.message(frame) for _, frame in pcap_files.read(path)):
        if message[1] != 0:
            continue
        time, first = int.from_bytes(message[10:12], "big"), int.from_bytes(message[13:15], "big") & 1023
        prbs = np.frombuffer(message[start:], np.uint8).reshape(message[15] or cell["prbs"], 3 * bits + bfp)
        values = np.unpackbits(prbs[:, int(bfp) :], axis=1).reshape(len(prbs), 24, bits) @ weights
        elements = (values * 2.0 ** (prbs[:, :1] if bfp else 16 - bits)).ravel().view(complex)
        slot = (time >> 12) * cell["scs_khz"] // 15 + (time >> 6 & 63)
        antenna = link["downlink_eaxc"].index(int.from_bytes(message[4:6], "big"))
        grid[slot, antenna, time & 63, 12 * first : 12 * first + len(elements)] = elements
    return grid


def check_encode(bbpool: str, folder: Path, work: Path, extra: list[str]) -> None:
    nr, make_case = oracle["nr"], oracle["make_case"]
    cell, rng = yaml.safe_load((folder / "cell.yaml").read_text())["cells"][0], random.Random(folder.name)
    compression = rng.choice(["bfp", "none"])
    cell["fronthaul"] = {
        "split": 7.2,
        "compression": compression,
        "iq_bits": rng.randint(8 if compression == "bfp" else 11, 16),
        "compression_header": rng.choice(["static", "dynamic"]),
        "all_prbs": rng.choice(["zero", "sections"]),
        "mtu": rng.choice([1500, 9000]),
        "downlink_eaxc": rng.sample(range(65536), cell["antennas"]),
    }
    want, blocks = np.zeros((3, cell["antennas"], 14, 12 * cell["prbs"]), complex), []
    for slot in range(3):
        for user in nr.users_of(cell, "downlink"):
            bits = np.random.default_rng(rng.randrange(2**32)).integers(0, 2, nr.tb_bits(user), dtype=np.uint8)
            want[slot, user.dmrs.ports] += nr.slot_grid(user, bits, cell["prbs"], slot)
            blocks.append(make_case.block(cell, 0, slot, user.rnti, bits))
    (work / "cell.yaml").write_text(yaml.safe_dump({"version": 1, "cells": [cell]}))
    make_case.write_blocks(work / "blocks.jsonl", blocks)
    run(bbpool, "encode", work / "cell.yaml", work / "blocks.jsonl", "-o", work / "tx.pcap", *extra)
    got = read_grid(work / "tx.pcap", cell, 3)
    gain = np.vdot(want, got).real / np.vdot(want, want).real
    evm = np.linalg.norm(got / gain - want) / np.linalg.norm(want)
    if not (gain > 0 and evm < 0.01):
        raise ValueError(f"EVM {100 * evm:.1f} % with {cell['fronthaul']}")


def main(argv: list[str]) -> int:
    split = argv.index("--") if "--" in argv else len(argv)
    if split < 4:
        sys.exit(__doc__)
    sys.path.insert(0, argv[0])
    oracle.update({name: importlib.import_module(name) for name in ("nr", "make_case", "check")})
    check, failed = {"inspect": check_inspect, "encode": check_encode}[argv[2]], 0
    for folder in map(Path, argv[3:split]):
        try:
            with tempfile.TemporaryDirectory() as work:
                check(argv[1], folder, Path(work), argv[split + 1 :])
        except ValueError as error:
            failed += 1
            print(f"{folder.name}: {error}")
    print(f"{split - 3 - failed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
