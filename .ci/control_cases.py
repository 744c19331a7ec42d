#!/usr/bin/env python3
"""Check the downlink's control channels against peers: control_cases.py ORACLE BBPOOL CASES [OPTIONS OF ENCODE]

NeoRadium makes each CSI-RS, the polar code of each DCI, and the PDSCH round all that is reserved. py3gpp makes the
SSBs, and the CRC of each DCI. Neither maps a PDCCH, so that is written here from TS 38.211 7.3.2.2.

A seeded case has several slots with random PDUs, powers and matrices. Cases take turns at split 8 and 7.2, at identity
and zero forcing, and at small cells with PDSCH, wide ones with many antennas, and SSBs of twice the carrier's spacing.
"""

import collections
import importlib
import itertools
import random
import sys
import tempfile
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import ssb_cases
from ssb_cases import Array, Keys, neoradium, py3gpp

SLOTS = [0, 1, 2, 5, 6, 7]  # the D slots
WITH_PDSCH = [5, 6]  # after the first SRS
WITH_SSB = [1, 5]
# Table 7.4.1.5.3-1: ports, the size of a CDM group, and how many bits the bitmap has and sets.
ROWS = [
    *[(1, 1, 4, 1), (1, 1, 12, 1), (2, 2, 6, 1), (4, 2, 3, 1), (4, 2, 6, 1), (8, 2, 6, 4), (8, 2, 6, 2), (8, 4, 6, 2)],
    *[(12, 2, 6, 6), (12, 4, 6, 3), (16, 2, 6, 4), (16, 4, 6, 4), (24, 2, 6, 3), (24, 4, 6, 3), (24, 8, 6, 3)],
    *[(32, 2, 6, 4), (32, 4, 6, 4), (32, 8, 6, 4)],
]
counts: collections.Counter[str] = collections.Counter()


def empty(cell: Keys, ports: int = 1) -> Array:
    return np.zeros((ports, 14, 12 * cell["prbs"]), np.complex128)


def qpsk(bits: Array) -> Array:
    return np.asarray(((1 - 2.0 * bits[::2]) + 1j * (1 - 2.0 * bits[1::2])) / np.sqrt(2))


def gold(c_init: int, count: int) -> Array:
    return np.array(neoradium.utils.goldSequence(c_init % 2**31, count), int)


def coreset_prbs(coreset: Keys) -> list[int]:
    return [
        coreset["prb_start"] + prb for prb in range(6 * len(coreset["groups"])) if coreset["groups"][prb // 6] == "1"
    ]


def pdcch_prbs(cell: Keys, line: Keys) -> tuple[list[int], list[int]]:
    """Those with its data, and those with its DM-RS."""
    coreset = line["coreset"]
    prbs, symbols = coreset_prbs(coreset), coreset["symbols"]
    order = {"bundle": 6, "rows": 2, "shift": cell["pci"]} if coreset["from_mib"] else coreset.get("interleaving")
    size = order["bundle"] if order else 6
    bundles = list(range(6 * line["cce"] // size, 6 * (line["cce"] + line["level"]) // size))
    if order:
        count, rows = len(prbs) * symbols // size, order["rows"]
        bundles = [(x % rows * (count // rows) + x // rows + order["shift"]) % count for x in bundles]
    own = sorted({prbs[(size * bundle + reg) // symbols] for bundle in bundles for reg in range(size)})
    if coreset["granularity"] == "bundle":
        return own, own
    runs = {prb - nth for nth, prb in enumerate(prbs) if prb in own}
    return own, [prb for nth, prb in enumerate(prbs) if prb - nth in runs]


def code_dci(line: Keys) -> Array:
    bits = np.array([int(bit) for bit in line["bits"].ljust(12, "0")])
    block = py3gpp.nrCRCEncode(np.concatenate([np.ones(24, int), bits]), "24C", line["rnti"])[24:, 0]
    coder = neoradium.PolarEncoder(len(bits), 108 * line["level"], "dci")
    return np.asarray(coder.rateMatch(coder.encode(block[None]))[0])


def pdcch_grid(cell: Keys, slot: int, line: Keys) -> Array:
    coreset, (own, with_dmrs), grid = line["coreset"], pdcch_prbs(cell, line), empty(cell)
    scrambling = gold(2**16 * line["scrambling_rnti"] + line["scrambling_id"], 108 * line["level"])
    data = qpsk(code_dci(line) ^ scrambling).reshape(coreset["symbols"], -1)
    origin = 3 * coreset_prbs(coreset)[0] * coreset["from_mib"]
    pilots = np.array([3 * prb + k for prb in with_dmrs for k in range(3)])
    for symbol, values in enumerate(data, coreset["symbol_start"]):
        grid[0, symbol, [12 * prb + k for prb in own for k in range(12) if k % 4 != 1]] = values
        c_init = 2**17 * (14 * slot + symbol + 1) * (2 * coreset["dmrs_id"] + 1) + 2 * coreset["dmrs_id"]
        grid[0, symbol, 4 * pilots + 1] = qpsk(gold(c_init, 6 * cell["prbs"]))[pilots - origin]
    return grid


def csi_rs_grid(cell: Keys, slot: int, line: Keys) -> Array:
    """NeoRadium fills its whole bandwidth part, and has density 0.5 only in even PRBs."""
    ports, cdm, length, _ = ROWS[line["row"] - 1]
    # Its own bandwidth parts are at most 170 PRBs wide.
    bwp = types.SimpleNamespace(startRb=0, numRbs=cell["prbs"], slotNo=0, slotNoInFrame=slot, symbolsPerSlot=14)
    resource = neoradium.CsiRs(
        numPorts=ports,
        cdmSize=cdm,
        density={"3": 3, "1": 1, "even": 0.5, "odd": 1}[line["density"]],
        freqMap=f"{line['bitmap']:0{length}b}",
        symbols=[line["symbol"], *([line["second_symbol"]] if "second_symbol" in line else [])],
        scramblingID=line["scrambling_id"],
    )
    neoradium.CsiRsSet("NZP", bwp, csiRsList=[resource])
    symbols, subcarriers, values = resource.getResources()
    prbs, grid = subcarriers // 12, empty(cell, ports)
    kept = (prbs >= line["prb_start"]) & (prbs < line["prb_start"] + line["prbs"])
    kept &= (prbs % 2 == 1) | (line["density"] != "odd")
    grid[:, symbols[kept], subcarriers[kept]] = values[:, kept]
    return grid


def has_values(line: Keys) -> bool:
    """Whether csi_rs_grid has more than the places. With row 2, NeoRadium rounds a density of 0.5 down to 0."""
    return line["density"] != "odd" and (line["row"], line["density"]) != (2, "even")


def ssb_grid(cell: Keys, slot: int, line: Keys) -> Array:
    grid = ssb_cases.ssb_grid(cell, slot, line)[None]
    grid[0, line["symbol_start"]] *= 10 ** (line["pss_db"] / 20)
    return grid


def make_coreset(rng: random.Random, cell: Keys) -> Keys:
    symbols, first = rng.randint(1, 3), rng.choice([0, 0, 6, rng.randrange(cell["prbs"] - 23)])
    room = min((cell["prbs"] - first) // 6, 45)
    coreset: Keys = {
        "prb_start": first,
        "symbols": symbols,
        "symbol_start": rng.choice([0, rng.randint(0, 14 - symbols)]),
    }
    if rng.random() < 0.2:
        groups = "1" * rng.choice([count for count in (4, 8, 16) if count <= room])
        return coreset | {"groups": groups, "from_mib": True, "dmrs_id": cell["pci"], "granularity": "bundle"}
    share = rng.choice([0.5, 0.9, 1])
    groups = "".join("01"[rng.random() < share] for _ in range(rng.randrange(room))) + "1"
    wideband = rng.random() < 0.4 and len(groups.replace("0", " ").split()) <= 4
    coreset |= {"groups": groups, "from_mib": False, "dmrs_id": rng.randrange(65536)}
    coreset["granularity"] = "contiguous" if wideband else "bundle"
    size, rows = rng.choice([max(symbols, 2), 6]), rng.choice([2, 3, 6])
    if rng.random() < 0.8 and 6 * groups.count("1") * symbols % (size * rows) == 0:
        coreset["interleaving"] = {"bundle": size, "rows": rows, "shift": rng.choice([cell["pci"], rng.randrange(275)])}
    return coreset


def make_pdcch(rng: random.Random, coreset: Keys) -> Keys:
    cces = coreset["groups"].count("1") * coreset["symbols"]
    level = rng.choice([level for level in (1, 2, 4, 8, 16) if level <= cces])
    return {
        "channel": "pdcch",
        "rnti": rng.randint(1, 65535),
        "coreset": coreset,
        "cce": level * rng.randrange(cces // level),
        "level": level,
        "scrambling_id": rng.randrange(65536),
        "scrambling_rnti": rng.randrange(65536),
        "bits": "".join(rng.choices("01", k=rng.randint(8, 84 if level == 1 else 140))),
    }


def make_csi_rs(rng: random.Random, cell: Keys) -> Keys:
    row, start = rng.randint(1, len(ROWS)), rng.randrange(cell["prbs"] // 2)
    ports, cdm, length, ones = ROWS[row - 1]
    densities = ["3"] if row == 1 else ["1"] if 4 <= ports <= 12 else ["1", "even", "even", "odd"]
    line: Keys = {
        "channel": "csi_rs",
        "row": row,
        "bitmap": sum(1 << place for place in rng.sample(range(length), ones)),
        "symbol": rng.randint(0, 14 - (4 if cdm == 8 else 1 if row in (1, 2, 3, 4, 6, 9) else 2)),
        "density": rng.choice(densities),
        "prb_start": start,
        "prbs": rng.randint(2, cell["prbs"] - start),
        "scrambling_id": rng.randrange(1024),
    }
    if ports >= 24 and cdm < 8:
        line["second_symbol"] = rng.choice([symbol for symbol in range(2, 13) if abs(symbol - line["symbol"]) > 1])
    return line | {"zero_power": rng.random() < 0.1 or not has_values(line)}


def make_rate_match(rng: random.Random, cell: Keys) -> tuple[Keys, Array]:
    """And what it reserves."""
    reserved = np.zeros((14, cell["prbs"], 12), bool)
    if rng.random() < 0.5:
        coreset = make_coreset(rng, cell)
        reserved[coreset["symbol_start"] :][: coreset["symbols"], coreset_prbs(coreset)] = True
        return {"channel": "rate_match", "coreset": coreset}, reserved.reshape(14, -1)
    start = rng.randrange(cell["prbs"])
    symbols, subcarriers = (np.isin(np.arange(count), rng.sample(range(count), 2)) for count in (14, 12))
    prbs = np.array([rng.random() < 0.7 for _ in range(rng.randint(1, cell["prbs"] - start))])
    line: Keys = {"channel": "rate_match", "prb_start": start, "symbol_bitmap": "".join("01"[int(b)] for b in symbols)}
    line |= {"prbs": len(prbs)} if prbs.all() else {"prb_bitmap": "".join("01"[int(b)] for b in prbs)}
    if rng.random() < 0.5:
        line["subcarrier_bitmap"] = "".join("01"[int(b)] for b in subcarriers)
    else:
        subcarriers[:] = True
    reserved[:, start : start + len(prbs)] = symbols[:, None, None] & prbs[:, None] & subcarriers
    return line, reserved.reshape(14, -1)


def make_matrices(rng: random.Random, antennas: int) -> dict[int, Array]:
    """[layer, antenna] by PMI, which is 10 or 11 times the layers. Each kind of port has one or two."""
    random_values = np.random.default_rng(rng.randrange(2**32))
    sizes = {10 * ports: ports for ports in rng.sample([2, 4, 8, 12, 16, 24, 32], 3)} | {10: 1, 11: 1, 22: 2}
    return {
        pmi: (random_values.uniform(-0.5, 0.5, (ports, rng.choice([antennas, antennas // 2]), 2)) / np.sqrt(ports))
        .round(4)
        .view(complex)[..., 0]
        for pmi, ports in sizes.items()
    }


class Slot:
    """The lines of a slot so far, and what they send and reserve."""

    def __init__(self, rng: random.Random, cell: Keys, number: int, matrices: dict[int, Array]) -> None:
        self.rng, self.cell, self.number, self.matrices = rng, cell, number, matrices
        self.lines: list[Keys] = []
        self.grid = empty(cell, cell["antennas"])
        self.taken, self.reserved = np.zeros((2, 14, 12 * cell["prbs"]), bool)
        self.users = cell["downlink"].get("users", []) if number in WITH_PDSCH else []

    def reserve(self, line: Keys, reserved: Array) -> bool:
        """Users keep their DM-RS, and most of their REs."""
        both = self.reserved | reserved
        for user in self.users:
            own = both[:, 12 * user["prb_start"] :][:, : 12 * user["prbs"]]
            if own[[2, 11]].any() or own.mean() > 0.3:
                return False
        self.reserved = both
        self.lines.append({"sfn": 0, "slot": self.number} | line)
        counts["zero-power csi_rs" if line.get("zero_power") else line["channel"]] += 1
        return True

    def choose_precoding(self, ports: int, prbs: range, prg_prbs: int) -> Keys | None:
        pmis = [pmi for pmi, matrix in self.matrices.items() if len(matrix) == ports]
        pmis += [0] * (ports <= self.cell["antennas"])
        keys: Keys = {"power_db": self.rng.choice([0, round(self.rng.uniform(-6, 3), 2)])}
        if prg_prbs and self.rng.random() < 0.4 and pmis:
            count = prbs[-1] // prg_prbs - prbs[0] // prg_prbs + 1
            return keys | {"prg_prbs": prg_prbs, "pmi": self.rng.choices(pmis, k=count)}
        return keys | {"pmi": [self.rng.choice(pmis)]} if pmis else None

    def send(self, line: Keys, ports: Array, prbs: range, taken: Array, reserved: Array) -> bool:
        if (taken & self.taken).any() or not self.reserve(line, reserved):
            return False
        self.taken |= taken
        sent = np.asarray(ports.any(axis=0) & ~self.grid.any(axis=0))  # DCIs may share their DM-RS
        for prb in np.flatnonzero(sent.reshape(14, -1, 12).any(axis=(0, 2))):
            pmi = line["pmi"][prb // line["prg_prbs"] - prbs[0] // line["prg_prbs"] if "prg_prbs" in line else 0]
            matrix, part = self.matrices[pmi] if pmi else np.eye(len(ports)), np.s_[..., 12 * prb : 12 * prb + 12]
            values = np.tensordot(matrix, (ports[part] * sent[part]), (0, 0)) * 10 ** (line["power_db"] / 20)
            self.grid[: len(values)][part] += values
        return True

    def add_ssb(self) -> None:
        """In few slots, since py3gpp takes long over one."""
        if self.number not in WITH_SSB:
            return
        line = ssb_cases.make_ssb(self.rng, self.cell, self.rng.randint(0, 10)) | {"pss_db": self.rng.choice([0, 3])}
        prbs = range(line["subcarrier_start"] // 12, (line["subcarrier_start"] + 251) // 12)
        taken = np.zeros_like(self.taken)
        taken[line["symbol_start"] :][:4, 12 * prbs.start : 12 * prbs.stop] = True
        keys = self.choose_precoding(1, prbs, 0) or {}
        self.send(line | keys, ssb_grid(self.cell, self.number, line), prbs, taken, taken)

    def add_coreset(self) -> None:
        """The DCIs of one with wideband DM-RS have the same precoding."""
        coreset = make_coreset(self.rng, self.cell)
        own, wideband = coreset_prbs(coreset), coreset["granularity"] == "contiguous"
        prbs, shared = range(own[0], own[-1] + 1), np.zeros_like(self.taken)
        pilots = np.zeros_like(self.taken)
        pilots[coreset["symbol_start"] :][: coreset["symbols"], [12 * p + k for p in own for k in (1, 5, 9)]] = wideband
        common = self.choose_precoding(1, prbs, 0)
        for _ in range(self.rng.randint(2, 8)):
            keys = common if wideband else self.choose_precoding(1, prbs, 6 * (coreset["prb_start"] % 6 == 0))
            line = make_pdcch(self.rng, coreset) | (keys or {})
            ports = pdcch_grid(self.cell, self.number, line)
            sent = ports[0] != 0
            if self.send(line, ports, prbs, sent & ~shared, sent | pilots):
                shared |= sent & pilots

    def add_csi_rs(self) -> None:
        line = make_csi_rs(self.rng, self.cell)
        ports, prbs = (
            csi_rs_grid(self.cell, self.number, line),
            range(line["prb_start"], line["prb_start"] + line["prbs"]),
        )
        keys, sent = self.choose_precoding(len(ports), prbs, self.rng.choice([2, 4, 16])), np.asarray(ports.any(axis=0))
        if line["zero_power"] or not keys:
            self.reserve(line | {"zero_power": True}, sent)
        else:
            self.send(line | keys, ports, prbs, sent, sent)

    def add_rate_match(self) -> None:
        self.reserve(*make_rate_match(self.rng, self.cell))

    def fill(self) -> "Slot":
        steps: list[Callable[[], None]] = [
            self.add_ssb,
            self.add_rate_match,
            *[self.add_coreset] * 2,
            *[self.add_csi_rs] * 6,
        ]
        while not self.grid.any():
            for step in self.rng.sample(steps, len(steps)):
                step()
        return self

    def add_block(self, user: Keys) -> Array:
        """Returns [layer, symbol, subcarrier of the grant]."""
        places = np.argwhere(self.reserved[:, 12 * user["prb_start"] :][:, : 12 * user["prbs"]])

        def mark(pdsch: Any) -> None:  # noqa: ANN401
            for layer, (symbol, k) in itertools.product(range(pdsch.numLayers), places):
                pdsch.grid[layer, symbol, k] = (0, "RESERVED")

        payload, layers = ssb_cases.pdsch_grid(
            self.rng, self.cell, self.number, user, lambda _: [types.SimpleNamespace(populateGrid=mark)]
        )
        line = {"sfn": 0, "slot": self.number, "rnti": user["rnti"], "payload": payload}
        self.lines.insert(self.rng.randint(0, len(self.lines)), line)
        counts["pdsch"] += 1
        return layers


def make_cell(rng: random.Random, number: int) -> tuple[Keys, dict[int, Array]]:
    cell = ssb_cases.make_cell(rng, bool(number & 1), bool(number & 2))
    if number & 4:
        cell |= {"prbs": rng.choice([106, 273, 275]), "antennas": rng.choice([32, 64]), "scs_khz": 30}
        cell["prbs"] //= 1 + bool(number & 1)  # so that a packet holds a symbol
        cell["downlink"] |= {"precoding": "identity", "users": []}
    matrices = make_matrices(rng, cell["antennas"])
    cell["downlink"]["matrices"] = [
        {"pmi": pmi, "layers": [{"real": row.real.tolist(), "imag": row.imag.tolist()} for row in matrix]}
        for pmi, matrix in matrices.items()
    ]
    return cell, matrices


def check_grids(bbpool: str, work: Path, number: int, extra: list[str]) -> None:
    rng = random.Random(number)
    cell, matrices = make_cell(rng, number)
    slots = [Slot(rng, cell, slot, matrices).fill() for slot in SLOTS[: 3 if number & 4 else None]]
    blocks = [[(user, slot.add_block(user)) for user in slot.users] for slot in slots]
    grids = ssb_cases.encode(bbpool, work, cell, [line for slot in slots for line in slot.lines], extra)
    for slot, own in zip(slots, blocks, strict=True):
        rest = grids[slot.number] - slot.grid
        for user, layers in own:
            part = rest[..., 12 * user["prb_start"] :][..., : 12 * user["prbs"]]
            ssb_cases.take_away(part, layers, cell["downlink"]["precoding"] == "zf")
        ssb_cases.check_silent(rest, slot.number)


def double_spacing_samples(cell: Keys, fft: int, slot: int, line: Keys) -> Array:
    """The oracle's modulator at twice the spacing, on a carrier of its own in the block's middle."""
    nr, scs_khz = importlib.import_module("nr"), cell["scs_khz"]
    grid = np.zeros((1, 28, 240), np.complex128)
    block = ssb_grid(cell, slot, line | {"symbol_start": 0, "subcarrier_start": 0})
    grid[:, 2 * line["symbol_start"] :][:, :4] = block[:, :4, :240]
    shift = line["subcarrier_start"] + 240 - 6 * cell["prbs"]
    carrier_hz = cell["carrier_hz"] + shift * scs_khz * 1000
    halves = [nr.ofdm(grid[:, 14 * i :][:, :14], fft // 2, 2 * scs_khz, 2 * slot + i, carrier_hz) for i in (0, 1)]
    samples, (prefix, first) = np.concatenate(halves, axis=1)[0], nr.symbol_layout(fft, scs_khz, slot)[0]
    return np.asarray(samples * np.exp(2j * np.pi * shift * (first - prefix + np.arange(len(samples))) / fft))


def check_double_spacing(bbpool: str, work: Path, number: int, extra: list[str]) -> None:
    """In time, with a CSI-RS above the blocks."""
    rng, nr = random.Random(number), importlib.import_module("nr")
    cell, matrices = make_cell(rng, 0)
    cell |= {"prbs": rng.randint(50, 132), "scs_khz": rng.choice([15, 60, 120, 120]), "carrier_hz": 28000080000}
    cell["downlink"]["users"] = []
    fft, lines, expected = importlib.import_module("make_case").fft_size(cell), [], {}
    for slot in (Slot(rng, cell, slot, matrices) for slot in rng.choice([[0, 1, 2], [2, 5, 7]])):
        beside = {"channel": "csi_rs", "row": 1, "bitmap": 1, "symbol": 4, "density": "3", "scrambling_id": 1}
        beside |= {"prb_start": cell["prbs"] - 8, "prbs": 8}
        samples = np.zeros((cell["antennas"], 1)) + 0j * nr.ofdm(empty(cell), fft, cell["scs_khz"], slot.number)
        samples[:1] += nr.ofdm(
            csi_rs_grid(cell, slot.number, beside), fft, cell["scs_khz"], slot.number, cell["carrier_hz"]
        )
        lines.append({"sfn": 0, "slot": slot.number} | beside)
        for start in rng.sample([0, 4, 6, 9, 12], rng.randint(1, 4)):
            line = ssb_cases.make_ssb(rng, cell | {"prbs": cell["prbs"] - 28}, start)
            line |= {"double_spacing": True, "pss_db": rng.choice([0, 3])} | (
                slot.choose_precoding(1, range(1), 0) or {}
            )
            weights = (matrices[line["pmi"][0]][0] if line["pmi"][0] else np.ones(1)) * 10 ** (line["power_db"] / 20)
            samples[: len(weights)] += weights[:, None] * double_spacing_samples(cell, fft, slot.number, line)
            lines.append({"sfn": 0, "slot": slot.number} | line)
            counts["double-spacing ssb"] += 1
        expected[slot.number] = samples
    for slot_number, samples in ssb_cases.encode_samples(bbpool, work, cell, lines, extra).items():
        rest = samples * np.sqrt(12 * cell["prbs"] / fft) - expected.get(slot_number, 0)
        ssb_cases.check_silent(rest[:, None], slot_number)


def main(argv: list[str]) -> int:
    if len(argv) < 3:
        sys.exit(__doc__)
    sys.path.insert(0, argv[0])
    np.seterr(over="ignore")  # NeoRadium lets a seed wrap, of which it keeps 31 bits
    failed = 0
    for number in range(int(argv[2])):
        try:
            with tempfile.TemporaryDirectory() as work:
                (check_double_spacing if number % 8 == 6 else check_grids)(argv[1], Path(work), number, argv[3:])
        except ValueError as error:
            failed += 1
            print(f"case {number}: {error}")
    print("compared", ", ".join(f"{count} {name}" for name, count in sorted(counts.items())))
    print(f"{int(argv[2]) - failed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
