#!/usr/bin/env python3
"""Check PDSCH round SSBs against NeoRadium and py3gpp: ssb_cases.py ORACLE BBPOOL CASES [OPTIONS OF ENCODE]

NeoRadium is told only which PRBs are reserved: it sizes, codes, rate-matches and maps each block by itself. py3gpp
makes the SSBs. Each seeded case has a slot with both, one with SSBs alone and one with PDSCH alone, in some order. They
take turns at split 8 and 7.2, and at identity and zero forcing; a GPU fuses its stages for the last of those four.
"""

import importlib
import json
import random
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from check_captures import read_grid, run
from numpy.typing import NDArray

neoradium, py3gpp = importlib.import_module("neoradium"), importlib.import_module("py3gpp")
Keys = dict[str, Any]
Array = NDArray[Any]
Reserve = Callable[[Any], list[Any]]  # from a bandwidth part, what marks the REs that its PDSCH must leave out

SLOTS = [5, 6, 7]  # after the first SRS
LEVEL_DBFS = -24
LEVEL = 32768 * 10 ** (LEVEL_DBFS / 20)
MCS = {4: ("QPSK", 308), 12: ("16QAM", 434), 19: ("64QAM", 517)}


def round_ssbs(ssbs: list[Keys]) -> Reserve:
    return lambda bwp: [
        neoradium.ReservedPrbSet(
            bwp,
            sorted({k // 12 for k in range(ssb["subcarrier_start"], ssb["subcarrier_start"] + 240)}),
            list(range(ssb["symbol_start"], ssb["symbol_start"] + 4)),
        )
        for ssb in ssbs
    ]


def describe(user: Keys, prbs: int, pci: int, slot: int, reserve: Reserve) -> tuple[Any, Any]:
    """NeoRadium's PDSCH and its coder. Only its grid is used, so any spacing will do."""
    carrier = neoradium.Carrier(numRbs=prbs, cellId=pci)
    carrier.slotNo = slot
    (modulation, rate), dmrs = MCS[user["mcs"]], user["dmrs"]
    pdsch = neoradium.PDSCH(
        carrier.curBwp,
        numLayers=len(dmrs["ports"]),
        modulation=modulation,
        rnti=user["rnti"],
        prbSet=range(user["prb_start"], user["prb_start"] + user["prbs"]),
        reservedPrbSets=reserve(carrier.curBwp),
    )
    pdsch.setDMRS(
        configType=dmrs["type"],
        additionalPos=dmrs["additional_position"],
        numCdmGroupsWithoutData=dmrs["cdm_groups_without_data"],
    )
    pdsch.initGrid()
    return pdsch, pdsch.getLdpcCodec(rate / 1024)


def make_user(rng: random.Random, rnti: int, start: int, end: int) -> Keys:
    """NeoRadium gives small blocks the CRC of large ones, and its parity differs from py3gpp's and the oracle's at
    lifting sizes 224 and 288. Such grants are drawn again."""
    while True:
        layers = rng.choice([1, 2, 4])
        dmrs = {"ports": list(range(layers)), "additional_position": rng.randint(0, 1), "type": rng.randint(1, 2)}
        dmrs["cdm_groups_without_data"] = 2 if layers == 4 else rng.randint(1, 2)
        user = {"rnti": rnti, "mcs": rng.choice(list(MCS)), "prb_start": start, "prbs": end - start, "dmrs": dmrs}
        codec = describe(user, end, 0, 0, round_ssbs([]))[1]
        if codec.txBlockSizes[0] > 3824 and codec.cwCodecs[0].liftingSize not in (224, 288):
            return user


def make_cell(rng: random.Random, captured: bool, precoded: bool) -> Keys:
    prbs = rng.randint(32, 70)
    edge = rng.randint(12, prbs - 12)
    users = [make_user(rng, 1, rng.randint(0, 2), edge), make_user(rng, 2, edge, prbs - rng.randint(0, 2))]
    for user in users if precoded else []:
        user["srs"] = {"comb_offset": user["rnti"] - 1}
    return {
        "name": "a",
        "pci": rng.randrange(1008),
        "scs_khz": rng.choice([15, 30, 120]),
        "prbs": prbs,
        "antennas": rng.choice([8, 11]),
        "carrier_hz": 3600015000,
        "tdd_pattern": "DDDSU",
        "fronthaul": {"split": 7.2, "compression": "bfp", "iq_bits": 12, "compression_header": "static"}
        if captured
        else {},
        "downlink": {"precoding": "zf" if precoded else "identity", "level_dbfs": LEVEL_DBFS, "users": users},
    }


def make_ssb(rng: random.Random, cell: Keys, symbol_start: int) -> Keys:
    """py3gpp leaves out the fifth bit of k_SSB, and an index's bits past the third."""
    l_max = 64 if cell["scs_khz"] >= 60 else rng.choice([4, 8])
    return {
        "channel": "ssb",
        "index": rng.randrange(min(l_max, 8)),
        "l_max": l_max,
        "symbol_start": symbol_start,
        "subcarrier_start": rng.randint(0, 12 * cell["prbs"] - 240),
        "k_ssb": rng.randrange(12),
        "payload": rng.randbytes(3).hex(),
    }


def make_ssbs(rng: random.Random, cell: Keys) -> list[Keys]:
    """One or two between the DM-RS symbols, which leave each user a code rate under 0.95."""
    while True:
        ssbs = [make_ssb(rng, cell, start) for start in rng.sample([3, 7], rng.randint(1, 2))]
        users = [describe(user, cell["prbs"], 0, 0, round_ssbs(ssbs)) for user in cell["downlink"]["users"]]
        if all(codec.txBlockSizes[0] < 0.95 * pdsch.getBitCapacity()[0] for pdsch, codec in users):
            return ssbs


def ssb_grid(cell: Keys, slot: int, ssb: Keys) -> Array:
    """[symbol, subcarrier]"""
    pci, half_frame = cell["pci"], int(slot >= cell["scs_khz"] // 3)
    message = np.unpackbits(np.frombuffer(bytes.fromhex(ssb["payload"]), np.uint8)).astype(int)
    block, grid = np.zeros(960, np.complex128), np.zeros((14, 12 * cell["prbs"]), np.complex128)
    block[py3gpp.nrPSSIndices()] = py3gpp.nrPSS(pci)
    block[py3gpp.nrSSSIndices()] = py3gpp.nrSSS(pci)
    coded = py3gpp.nrBCH(message, 0, half_frame, ssb["l_max"], 0, pci)
    block[py3gpp.nrPBCHIndices(pci)] = py3gpp.nrPBCH(pci, ssb["index"], coded)
    timing = ssb["index"] + 4 * half_frame * (ssb["l_max"] == 4)
    block[py3gpp.nrPBCHDMRSIndices(pci)] = py3gpp.nrPBCHDMRS(pci, timing)
    grid[ssb["symbol_start"] :, ssb["subcarrier_start"] :][:4, :240] = block.reshape(4, 240)
    return grid


def pdsch_grid(rng: random.Random, cell: Keys, slot: int, user: Keys, reserve: Reserve) -> tuple[str, Array]:
    """The payload, and [layer, symbol, subcarrier of the grant]."""
    pdsch, codec = describe(user, cell["prbs"], cell["pci"], slot, reserve)
    payload = rng.randbytes(codec.txBlockSizes[0] // 8)
    bits = np.unpackbits(np.frombuffer(payload, np.uint8)).astype(np.int8)
    pdsch.setPdschData(codec.encode(bits, pdsch.getBitCapacity()[0]))
    return payload.hex(), pdsch.grid.grid


def demodulate(nr: Any, cell: Keys, fft: int, slot: int, samples: Array) -> Array:  # noqa: ANN401
    """[antenna, symbol, subcarrier], against what the oracle's modulator makes of a grid of ones."""
    ends = np.cumsum([prefix + fft for prefix, _ in nr.symbol_layout(fft, cell["scs_khz"], slot)])
    ones = nr.ofdm(np.ones((1, 14, 12 * cell["prbs"])), fft, cell["scs_khz"], slot, cell["carrier_hz"])
    used = np.arange(12 * cell["prbs"]) - 6 * cell["prbs"]
    got, unit = (np.fft.fft(rows[:, ends[:, None] + np.arange(-fft, 0)])[..., used] for rows in (samples, ones))
    return np.asarray(got / unit * np.sqrt(12 * cell["prbs"] / fft))


def run_encode(bbpool: str, work: Path, cell: Keys, lines: list[Keys], extra: list[str]) -> range:
    """Returns the slots of the recording."""
    ending = "pcap" if cell["fronthaul"] else "sigmf-meta"
    (work / "cell.yaml").write_text(yaml.safe_dump({"version": 1, "cells": [cell]}))
    (work / "blocks.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    if cell["downlink"]["precoding"] == "zf":
        run(bbpool, "radio", work / "cell.yaml", "--record", work / f"rx.{ending}", "--slots", 5)
        extra = ["--sounding", str(work / f"rx.{ending}"), *extra]
    run(bbpool, "encode", work / "cell.yaml", work / "blocks.jsonl", "-o", work / f"tx.{ending}", *extra)
    return range(lines[0]["slot"], lines[-1]["slot"] + 1)


def encode_samples(bbpool: str, work: Path, cell: Keys, lines: list[Keys], extra: list[str]) -> dict[int, Array]:
    """[antenna, sample] by slot, with the cell's level as 1."""
    slots = run_encode(bbpool, work, cell, lines, extra)
    nr, fft = importlib.import_module("nr"), importlib.import_module("make_case").fft_size(cell)
    samples = np.fromfile(work / "tx.sigmf-data", "<i2").astype(float).view(complex).reshape(-1, cell["antennas"]).T
    lengths = [sum(prefix + fft for prefix, _ in nr.symbol_layout(fft, cell["scs_khz"], slot)) for slot in slots]
    return dict(zip(slots, np.split(samples / LEVEL, np.cumsum(lengths)[:-1], axis=1), strict=True))


def encode(bbpool: str, work: Path, cell: Keys, lines: list[Keys], extra: list[str]) -> dict[int, Array]:
    """[antenna, symbol, subcarrier] by slot, with the cell's level as 1."""
    if cell["fronthaul"]:
        slots = run_encode(bbpool, work, cell, lines, extra)
        cell["fronthaul"]["downlink_eaxc"] = list(range(cell["antennas"]))
        return dict(enumerate(read_grid(work / "tx.pcap", cell, slots.stop) / LEVEL))
    nr, fft = importlib.import_module("nr"), importlib.import_module("make_case").fft_size(cell)
    parts = encode_samples(bbpool, work, cell, lines, extra)
    return {slot: demodulate(nr, cell, fft, slot, part) for slot, part in parts.items()}


def check_silent(rest: Array, slot: int) -> None:
    if not np.abs(rest).max() < 0.01:
        antenna, symbol, k = np.unravel_index(np.argmax(np.abs(rest)), rest.shape)
        raise ValueError(
            f"slot {slot}, antenna {antenna}, symbol {symbol}, subcarrier {k} is {np.abs(rest).max():.3f} off"
        )


def take_away(rest: Array, layers: Array, precoded: bool) -> None:
    """Zero forcing may use any weights on a PRB, if they are not too weak."""
    if not precoded:
        rest[: len(layers)] -= layers
    for first in range(0, layers.shape[2] * precoded, 12):
        sent, heard = (grid[..., first : first + 12].reshape(len(grid), -1) for grid in (layers, rest))
        weights = heard @ np.linalg.pinv(sent)
        if np.linalg.norm(weights, axis=0).min() < 0.1:
            raise ValueError("a layer is not sent")
        rest[..., first : first + 12] -= (weights @ sent).reshape(-1, 14, 12)


def check_case(bbpool: str, work: Path, number: int, extra: list[str]) -> None:
    rng, precoded = random.Random(number), bool(number & 2)
    cell, lines, expected = make_cell(rng, bool(number & 1), precoded), [], []
    for slot, holds in zip(SLOTS, rng.sample(["ssb pdsch", "ssb", "pdsch"], 3), strict=True):
        ssbs = make_ssbs(rng, cell) if "ssb" in holds else []
        users = cell["downlink"]["users"] if "pdsch" in holds else []
        blocks = [(user, *pdsch_grid(rng, cell, slot, user, round_ssbs(ssbs))) for user in users]
        own = ssbs + [{"rnti": user["rnti"], "payload": payload} for user, payload, _ in blocks]
        lines += [{"sfn": 0, "slot": slot} | line for line in rng.sample(own, len(own))]
        expected.append((slot, ssbs, blocks))
    grids = encode(bbpool, work, cell, lines, extra)
    for slot, ssbs, blocks in expected:
        rest = grids[slot]
        rest[0] -= sum(ssb_grid(cell, slot, ssb) for ssb in ssbs)
        for user, _, layers in blocks:
            take_away(rest[..., 12 * user["prb_start"] :][..., : 12 * user["prbs"]], layers, precoded)
        check_silent(rest, slot)


def main(argv: list[str]) -> int:
    if len(argv) < 3:
        sys.exit(__doc__)
    sys.path.insert(0, argv[0])
    np.seterr(over="ignore")  # NeoRadium lets a seed wrap, of which it keeps 31 bits
    failed = 0
    for number in range(int(argv[2])):
        try:
            with tempfile.TemporaryDirectory() as work:
                check_case(argv[1], Path(work), number, argv[3:])
        except ValueError as error:
            failed += 1
            print(f"case {number}: {error}")
    print(f"{int(argv[2]) - failed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
