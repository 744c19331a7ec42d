#!/usr/bin/env python3
"""Write seeded random cases for the oracle's check.py: random_cases.py ORACLE FOLDER uplink|oran|downlink COUNT [SEED]

Each has a random numerology, antennas and grants. An uplink one also has random receiver options and a recording by the
oracle's make_case.py, through a random channel at an SNR that its MCS can bear. An oran one is an uplink one with
split 7.2, in a random format, whose recording is a capture.
"""

import importlib
import math
import random
import sys
from pathlib import Path
from typing import Any

import yaml

MCS_COUNT = {"qam64": 29, "qam256": 28, "qam64_low_se": 29}
CHANNELS = ["flat", "TDLA30", "TDLB100", "TDLC300"]
CHANNELS_BY_SPACING = {15: CHANNELS, 30: CHANNELS[:3], 60: CHANNELS[:2], 120: CHANNELS[:2]}


def group_of_users(rng: random.Random, first_prb: int, prbs: int, streams: int) -> list[dict[str, Any]]:
    """Users who share some PRBs, and so their kind of DM-RS."""
    kind, length = rng.choice([1, 2]), rng.choice([1, 2])
    groups = rng.randint(1, kind + 1)
    dmrs = {
        "type": kind,
        "length": length,
        "additional_position": rng.randint(0, 3 if length == 1 else 1),
        "type_a_position": rng.choice([2, 3]),
        "cdm_groups_without_data": groups,
        "id": rng.randrange(65536),
        "n_scid": rng.randint(0, 1),
    }
    ports = [port + 2 * (kind + 1) * half for half in range(length) for port in range(2 * groups)]
    ports = rng.sample(ports, rng.randint(1, min(len(ports), max(1, streams * 2 // 3))))
    end = rng.choice([14, 14, rng.randint(6, 14)])
    # With hardly an antenna to spare, a fade takes the whole of a narrow grant.
    spare = streams - len(ports)
    users = []
    while ports:
        layers = rng.randint(1, min(4, len(ports)))
        width = rng.choice([prbs, rng.randint(1, prbs)])
        table, start = rng.choice(list(MCS_COUNT)), rng.choice([0, 0, 0, 1, 2])
        users.append(
            {
                "mcs_table": table,
                "mcs": rng.randrange(MCS_COUNT[table] if spare > 1 else 17),
                "prb_start": first_prb + rng.randint(0, prbs - width),
                "prbs": width,
                "symbol_start": start,
                "symbols": end - start,
                "scrambling_id": rng.randrange(1024),
                "dmrs": {**dmrs, "ports": ports[:layers]},
            }
        )
        ports = ports[layers:]
    return users


def random_cell(rng: random.Random) -> dict[str, Any]:
    antennas = rng.choice([1, 2, 2, 3, 4, 4, 7, 8, 12, 16, 20, 32, 64, rng.randint(1, 256)])
    prbs = rng.randint(1, min(275, max(4, rng.choice([100, 100, 100, 500]) // antennas)))
    uplink: dict[str, Any] = {"detector": rng.choice(["mmse", "irc", "zf"]), "users": []}
    if antennas >= 8 and rng.random() < 0.3:
        uplink["beams"] = rng.randint(4, antennas)
    first = 0
    while first < prbs:
        width = rng.choice([prbs - first, rng.randint(1, prbs - first)])
        uplink["users"] += group_of_users(rng, first, width, uplink.get("beams", antennas))
        first += width + rng.choice([0, 0, 2])
    for user, rnti in zip(uplink["users"], rng.sample(range(1, 65520), len(uplink["users"])), strict=True):
        user["rnti"] = rnti
    cell = {"name": "a", "pci": rng.randrange(1008), "scs_khz": rng.choice([15, 30, 30, 60, 120]), "prbs": prbs}
    cell |= {"antennas": antennas, "carrier_hz": rng.choice([0, rng.randrange(400, 40000) * 1_005_000])}
    if rng.random() < 0.2:
        cell["fft_size"] = 128 * (math.ceil(12 * prbs / 128) + rng.randint(1, 3))
    return cell | {"uplink": uplink}


def random_downlink_cell(rng: random.Random) -> dict[str, Any]:
    """With identity precoding, so every port needs its antenna. The check sends in slots 0 to 2."""
    cell = random_cell(rng)
    users = cell.pop("uplink")["users"]
    for user in users:
        user["rv"] = rng.choice([0, 0, 1, 2, 3])
        user["mcs"] = rng.randrange(MCS_COUNT[user["mcs_table"]])
    cell["antennas"] = max(cell["antennas"], *(port + 1 for user in users for port in user["dmrs"]["ports"]))
    if rng.random() < 0.3:
        cell["tdd_pattern"] = "DDDSU"
    return cell | {"downlink": {"precoding": "identity", "users": users}}


def random_fronthaul(rng: random.Random, antennas: int) -> dict[str, Any]:
    """Without an exponent, fewer than 16 bits may not hold the oracle's samples."""
    compression = rng.choice(["bfp", "bfp", "none"])
    link = {"split": 7.2, "compression": compression, "iq_bits": rng.randint(8, 16) if compression == "bfp" else 16}
    link["compression_header"] = rng.choice(["static", "dynamic"])
    if rng.random() < 0.5:
        link["vlan"] = rng.randint(1, 4094)
    if rng.random() < 0.7:
        link["uplink_eaxc"] = rng.sample(range(65536), antennas)
    return link


def random_flags(rng: random.Random, cell: dict[str, Any]) -> list[str]:
    scs = cell["scs_khz"]
    flags = {
        "--slots": rng.randint(1, 2),
        "--first-slot": rng.randrange(100000),
        "--snr": rng.randint(40, 50),
        "--channel": rng.choice(CHANNELS_BY_SPACING[scs]),
        "--delay-ns": rng.choice([0, rng.uniform(-3000, 15000) / scs]),
        "--datatype": rng.choice(["ci16_le", "cf32_le"]),
        "--seed": rng.randrange(10**6),
    }
    # Only a second DM-RS occasion shows how the channel changes.
    users = cell["uplink"]["users"]
    if all(u["dmrs"]["additional_position"] and u["symbol_start"] + u["symbols"] >= 10 for u in users):
        flags["--doppler-hz"] = rng.choice([0, rng.uniform(0, 2 * scs)])
        flags["--offset-hz"] = rng.choice([0, rng.uniform(-4 * scs, 4 * scs)])
    return [f"{name}={value}" for name, value in flags.items()]


def main(oracle: str, folder: str, direction: str, count: str, seed: str = "0") -> None:
    sys.path.insert(0, oracle)
    make_case = importlib.import_module("make_case")
    for number in range(int(seed), int(seed) + int(count)):
        rng, case = random.Random(number), Path(folder) / f"random-{number:03}"
        case.mkdir(parents=True, exist_ok=True)
        if direction == "downlink":
            (case / "cell.yaml").write_text(yaml.safe_dump({"version": 1, "cells": [random_downlink_cell(rng)]}))
            continue
        cell = random_cell(rng)
        flags = random_flags(rng, cell)
        if direction == "oran":
            cell["fronthaul"] = random_fronthaul(rng, cell["antennas"])
            # Only 256 frames can be told apart; some cases cross the wrap.
            cycle = 256 * 10 * cell["scs_khz"] // 15
            flags.append(f"--first-slot={rng.choice([rng.randrange(cycle), cycle - 1])}")
            flags.append(f"--mtu={rng.choice([600, 1500, 9000])}")
        (case / "cell.yaml").write_text(f"# {' '.join(flags)}\n" + yaml.safe_dump({"version": 1, "cells": [cell]}))
        make_case.make(make_case.parser().parse_args([str(case), *flags]))


if __name__ == "__main__":
    if len(sys.argv) not in (5, 6):
        sys.exit(__doc__)
    main(*sys.argv[1:])
