#!/usr/bin/env python3
"""Check every kind of allocation against reference_grant.py: allocation_cases.py ORACLE BBPOOL CELLS [OPTIONS]

Each seeded cell sends and receives ten slots of random grants: mapping types A and B, bandwidth parts, allocation type
0, PT-RS, hopping, interleaved VRBs, CORESET 0's reference point, matrices, and rate matching round an SSB. Users take
turns on a PRB or share it. In the uplink, those with PT-RS in every symbol have phase noise that would lose their
blocks. The options go to `encode` and `decode`. Each direction of a cell is one check.
"""

import argparse
import importlib
import json
import random
import sys
import tempfile
from pathlib import Path

import numpy as np
import yaml
from check_captures import run
from reference_grant import Array, Keys, hops_of, transmit
from ssb_cases import LEVEL_DBFS, demodulate, make_ssb, ssb_grid

SLOTS = 10
MATRICES = 3  # for each number of layers
Sent = list[tuple[Keys, Array, Array]]  # each grant, with its block and its grid


def draw_symbols(rng: random.Random, uplink: bool, hops: bool, length: int) -> Keys:
    if rng.random() < 0.4:
        start = 0 if uplink else rng.randint(0, 2)
        return {"mapping_type": "a", "symbol_start": start, "symbols": rng.randint(8 if hops else 5, 14 - start)}
    count = rng.randint(5 if length == 2 else 2, 13 + uplink)
    return {"mapping_type": "b", "symbol_start": rng.randint(0, 14 - count), "symbols": count}


def draw_prbs(rng: random.Random, carrier: int, kind: str) -> Keys:
    size = rng.randint(8, carrier)
    start, count = rng.randint(0, carrier - size), rng.randint(2, size)
    first, second = (start + rng.randint(0, size - count) for _ in range(2))
    keys: Keys = {"bwp_start": start, "bwp_prbs": size, "prb_start": first, "prbs": count}
    if kind == "bitmap":
        group = 2 if size <= 36 else 4 if size <= 72 else 8
        chosen = [rng.choice("01") for _ in range(carrier)]
        chosen[first // group] = "1"
        keys["prb_bitmap"] = "".join(chosen[prb // group] for prb in range(first, first + count))
    return keys | {"hops": {"second_hop_prb": second}, "vrbs": {"vrb_bundle": rng.choice([2, 4])}}.get(kind, {})


def draw_grant(rng: random.Random, cell: Keys, uplink: bool, rnti: int, dmrs_type: int) -> Keys:
    kind = rng.choice(["plain", "bitmap", *["hops" if uplink else "vrbs"] * 2])
    length = 1 if kind == "hops" else rng.choice([1, 1, 2])
    most = 1 if cell["antennas"] < 4 else 2 if uplink else 4
    ports = sorted(rng.sample(range(4 if uplink else min(4, cell["antennas"])), rng.randint(1, most)))
    dmrs = {
        "ports": ports,
        "type": dmrs_type,
        "length": length,
        "id": cell["pci"],
        "type_a_position": rng.randint(2, 3),
    }
    dmrs["additional_position"] = rng.randint(0, 3 if length == 1 else 1)
    dmrs["cdm_groups_without_data"] = rng.randint(ports[-1] // 2 + 1, dmrs_type + 1)
    grant = {"rnti": rnti, "mcs": rng.choice([3, 12, 18]), "scrambling_id": rng.randrange(1024), "dmrs": dmrs}
    grant |= draw_symbols(rng, uplink, kind == "hops", length) | draw_prbs(rng, cell["prbs"], kind)
    if not uplink and rng.random() < 0.3:
        dmrs["reference_prb"] = grant["bwp_start"]
    if rng.random() < 0.5:
        grant["ptrs"] = {
            "time_density": rng.choice([1, 1, 2, 4]),
            "frequency_density": rng.choice([2, 4]),
            "re_offset": rng.randrange(4),
            "layer": rng.randrange(len(ports)),
            "power_db": rng.choice([0, 3]),
        }
    if not uplink and rng.random() < 0.5:
        prbs, size = hops_of(grant, uplink)[0].prbs, rng.choice([2, 4, 275])
        choices = [0, *range(MATRICES * len(ports), MATRICES * len(ports) + MATRICES)]
        grant |= {"prg_prbs": size, "pmi": rng.choices(choices, k=max(prbs) // size - min(prbs) // size + 1)}
    return grant


def area(grant: Keys, uplink: bool) -> set[tuple[int, int]]:
    return {(symbol, prb) for hop in hops_of(grant, uplink) for symbol in hop.symbols for prb in hop.prbs}


def may_join(grant: Keys, sent: Sent, uplink: bool) -> bool:
    """Only PDSCHs on different ports are on the same REs."""
    meets = [other for other, _, _ in sent if area(grant, uplink) & area(other, uplink)]
    return not meets if uplink else not any(set(o["dmrs"]["ports"]) & set(grant["dmrs"]["ports"]) for o in meets)


def draw_slot(rng: random.Random, cell: Keys, uplink: bool, slot: int, reserved: Array) -> Sent:
    sent: Sent = []
    dmrs_type, blocks = rng.randint(1, 2), np.random.default_rng(rng.getrandbits(32))
    for rnti in rng.sample(range(1, 65520), 12):
        grant = draw_grant(rng, cell, uplink, rnti, dmrs_type)
        try:
            if len(sent) < 3 and may_join(grant, sent, uplink):
                sent.append((grant, *transmit(grant, uplink, slot, reserved, blocks)))
        except ValueError:
            continue
    return sent


def precode(grant: Keys, layers: Array, matrices: dict[int, Array], antennas: int) -> Array:
    grid = np.zeros((antennas, *layers.shape[1:]), complex)
    prbs, size = hops_of(grant, False)[0].prbs, grant.get("prg_prbs", 275)
    for prb in prbs:
        pmi = grant.get("pmi", [0])[prb // size - min(prbs) // size]
        matrix = matrices[pmi] if pmi else np.eye(antennas)[grant["dmrs"]["ports"]]
        grid[..., 12 * prb : 12 * prb + 12] = np.einsum("la,lsk->ask", matrix, layers[..., 12 * prb : 12 * prb + 12])
    return grid


def draw_matrices(rng: np.random.Generator, antennas: int) -> dict[int, Array]:
    pmis = range(MATRICES, MATRICES * (min(4, antennas) + 1))
    return {pmi: np.round(np.exp(2j * np.pi * rng.random((pmi // MATRICES, antennas))) / 2, 3) for pmi in pmis}


def write_files(work: Path, cell: Keys, grants: list[Keys]) -> list[Path | str]:
    (work / "cell.yaml").write_text(yaml.safe_dump({"version": 1, "cells": [cell]}))
    importlib.import_module("make_case").write_blocks(work / "grants.jsonl", grants)
    return ["--grants", work / "grants.jsonl"]


def check_downlink(bbpool: str, work: Path, rng: random.Random, cell: Keys, options: list[str]) -> list[bool]:
    nr, make = importlib.import_module("nr"), importlib.import_module("make_case")
    matrices = draw_matrices(np.random.default_rng(rng.getrandbits(32)), cell["antennas"])
    listed = [
        {"pmi": pmi, "layers": [{"real": row.real.tolist(), "imag": row.imag.tolist()} for row in matrix]}
        for pmi, matrix in matrices.items()
    ]
    grants, lines, expected = [], [], []
    for slot in range(SLOTS):
        grid = np.zeros((cell["antennas"], 14, 12 * cell["prbs"]), complex)
        reserved, ssb = np.zeros(grid.shape[1:], bool), make_ssb(rng, cell, rng.randint(0, 10))
        if slot % 3 == 0:
            grid[0] = ssb_grid(cell, slot, ssb)
            first, end = ssb["subcarrier_start"] // 12, (ssb["subcarrier_start"] + 251) // 12
            reserved[ssb["symbol_start"] : ssb["symbol_start"] + 4, 12 * first : 12 * end] = True
            lines.append(ssb | {"sfn": 0, "slot": slot})
        sent = draw_slot(rng, cell, False, slot, reserved)
        for grant, block, layers in sent:
            grid += precode(grant, layers, matrices, cell["antennas"])
            grants.append(grant | {"sfn": 0, "slot": slot})
            lines.append({"sfn": 0, "slot": slot, "rnti": grant["rnti"], "payload": np.packbits(block).tobytes().hex()})
        expected.append((grid, sent))
    given = write_files(work, cell | {"downlink": {"level_dbfs": LEVEL_DBFS, "matrices": listed}}, grants)
    make.write_blocks(work / "blocks.jsonl", lines)
    run(bbpool, "encode", work / "cell.yaml", work / "blocks.jsonl", "-o", work / "tx.sigmf-meta", *given, *options)
    samples = np.fromfile(work / "tx.sigmf-data", "<i2").astype(float).view(complex).reshape(-1, cell["antennas"]).T
    results = []
    for slot, part in enumerate(np.split(samples / (32768 * 10 ** (LEVEL_DBFS / 20)), SLOTS, axis=1)):
        grid, sent = expected[slot]
        error = np.abs(demodulate(nr, cell, make.fft_size(cell), slot, part) - grid)
        results += [bool(error.max() < 0.01)] * max(len(sent), 1)
        if not results[-1]:
            where = np.unravel_index(np.argmax(error), error.shape)
            print(f"antenna, symbol and subcarrier {where} are {error.max():.3f} off with {[s[0] for s in sent]}")
    return results


def phase_noise(rng: np.random.Generator, grant: Keys) -> Array:
    """For each symbol. DM-RS is spared, as are hops so narrow that they may have no PT-RS."""
    hops = hops_of(grant, True)
    noisy = grant.get("ptrs", {}).get("time_density") == 1 and "prb_bitmap" not in grant and grant["prbs"] >= 4
    phases = rng.uniform(-0.8, 0.8, 14) * noisy
    phases[[symbol for hop in hops for symbol in hop.dmrs]] = 0
    return np.exp(1j * phases)[:, None]


def check_uplink(bbpool: str, work: Path, rng: random.Random, cell: Keys, options: list[str]) -> list[bool]:
    nr, make = importlib.import_module("nr"), importlib.import_module("make_case")
    air = argparse.Namespace(channel="TDLA30", delay_ns=0, doppler_hz=5, offset_hz=0)
    noise, grants, payloads, samples = np.random.default_rng(rng.getrandbits(32)), [], [], []
    for slot in range(SLOTS):
        grid = make.noise(noise, cell["antennas"], 14, 12 * cell["prbs"]) * 10 ** (-35 / 20)
        for grant, block, layers in draw_slot(rng, cell, True, slot, np.zeros(grid.shape[1:], bool)):
            channel = make.channel(noise, cell, len(layers), air) if cell["antennas"] > 1 else np.ones((1, 1, 1, 1))
            grid += (channel * layers * phase_noise(noise, grant)).sum(axis=1)
            grants.append(grant | {"sfn": 0, "slot": slot})
            payloads.append(np.packbits(block).tobytes().hex())
        samples.append(nr.ofdm(grid, make.fft_size(cell), cell["scs_khz"], slot, cell["carrier_hz"]))
    given = write_files(work, cell, grants)
    make.write_sigmf(work, cell, np.concatenate(samples, axis=1), 0)
    lines = run(bbpool, "decode", work / "cell.yaml", work / "rx.sigmf-meta", *given, *options).splitlines()
    results = []
    for grant, payload, line in zip(grants, payloads, lines, strict=True):
        block = json.loads(line)
        results.append(block.get("payload") == payload and block["detected"] and block["sinr_db"] > 15)
        if not results[-1]:
            print(f"{line[:200]} for {grant}")
    return results


def main(argv: list[str]) -> int:
    if len(argv) < 3:
        sys.exit(__doc__)
    sys.path.insert(0, argv[0])
    results, count = [], 0
    for number in range(int(argv[2])):
        rng = random.Random(number)
        cell = {"name": "a", "pci": rng.randrange(1008), "scs_khz": 30, "prbs": rng.randint(24, 80)}
        cell |= {"antennas": [4, 1, 9, 2][number % 4], "carrier_hz": 3600015000}
        for check in check_downlink, check_uplink:
            try:
                with tempfile.TemporaryDirectory() as work:
                    grants = check(argv[1], Path(work), rng, cell, argv[3:])
                results.append(all(grants))
                count += len(grants)
            except ValueError as error:
                results.append(False)
                print(f"cell {number}: {error}")
    print(f"{count} grants")
    print(f"{sum(results)} passed, {len(results) - sum(results)} failed")
    return int(not all(results))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
