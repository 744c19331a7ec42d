"""A plain transmitter for any CP-OFDM grant, RE by RE as TS 38.211 words it, on the oracle's coder and sequences.

A grant is the keys of a line of a grants file. Grids are [layer, symbol, subcarrier of the carrier].
"""

import importlib
from dataclasses import dataclass
from typing import Any
from unittest import mock

import numpy as np
from numpy.typing import NDArray

Keys = dict[str, Any]
Array = NDArray[Any]

# Tables 6.4.1.1.3-3 and -4 for mapping type B: by DM-RS length and the longest l_d, the positions for pos1 to pos3.
PUSCH_TYPE_B = {
    1: {4: "0 0 0", 7: "04 04 04", 9: "06 036 036", 11: "08 048 0369", 14: "0a 05a 0369"},
    2: {7: "0", 9: "05", 11: "07", 14: "09"},
}
# Table 6.4.1.2.2.1-1: by DM-RS type, port and offset.
PTRS_SUBCARRIERS = {
    1: [[0, 2, 6, 8], [2, 4, 8, 10], [1, 3, 7, 9], [3, 5, 9, 11]],
    2: [[0, 1, 6, 7], [1, 6, 7, 0], [2, 3, 8, 9], [3, 8, 9, 2], [4, 5, 10, 11], [5, 10, 11, 4]],
}


@dataclass
class Hop:
    symbols: range
    prbs: list[int]  # in the order that data fills them
    dmrs: list[int]


def oracle_user(grant: Keys) -> Any:  # noqa: ANN401
    nr = importlib.import_module("nr")
    dmrs = nr.Dmrs(**{key: value for key, value in grant["dmrs"].items() if key != "reference_prb"})
    keys = ("rnti", "mcs", "scrambling_id", "symbol_start", "symbols")
    return nr.User(prbs=len(data_order(grant)), dmrs=dmrs, **{key: grant[key] for key in keys})


def data_order(grant: Keys) -> list[int]:
    """The PRBs of its VRBs (7.3.1.6)."""
    vrbs = [grant["prb_start"] + i for i, bit in enumerate(grant.get("prb_bitmap", "1" * grant["prbs"])) if bit == "1"]
    if "vrb_bundle" not in grant:
        return vrbs
    size, origin = grant["vrb_bundle"], grant["dmrs"].get("reference_prb", 0)
    bundles: dict[int, list[int]] = {}
    for prb in range(grant["bwp_start"], grant["bwp_start"] + grant["bwp_prbs"]):
        bundles.setdefault((prb - origin) // size, []).append(prb)
    virtual = list(bundles.values())
    physical = [virtual[j % 2 * (len(virtual) // 2) + j // 2] for j in range(len(virtual) - 1)] + virtual[-1:]
    prb_of = dict(zip(sum(virtual, []), sum(physical, []), strict=True))
    return [prb_of[vrb] for vrb in vrbs]


def dmrs_without_hopping(grant: Keys, uplink: bool) -> list[int]:
    """PDSCH's tables are NeoRadium's, and those of mapping type A the oracle's."""
    length, extra, count = grant["dmrs"]["length"], grant["dmrs"]["additional_position"], grant["symbols"]
    if grant["mapping_type"] == "a":
        return list(importlib.import_module("nr").dmrs_symbols(oracle_user(grant)))
    if uplink:
        row = next(row for longest, row in PUSCH_TYPE_B[length].items() if count <= longest)
        firsts = [int(digit, 16) for digit in ["0", *row.split()][extra]]
    else:
        firsts = importlib.import_module("neoradium.dmrs").dmrsPositions[length]["B"][count][extra]
    return [grant["symbol_start"] + first + i for first in firsts for i in range(length)]


def hops_of(grant: Keys, uplink: bool) -> list[Hop]:
    start, end = grant["symbol_start"], grant["symbol_start"] + grant["symbols"]
    if "second_hop_prb" not in grant:
        return [Hop(range(start, end), data_order(grant), dmrs_without_hopping(grant, uplink))]
    middle = start + grant["symbols"] // 2
    hops: list[Hop] = []
    for symbols, prb in (range(start, middle), grant["prb_start"]), (range(middle, end), grant["second_hop_prb"]):
        # Table 6.4.1.1.3-6.
        first = grant["dmrs"]["type_a_position"] if grant["mapping_type"] == "a" and not hops else 0
        later = {(0, 5): [4], (0, 6): [4], (0, 7): [4], (2, 7): [6]}.get((first, len(symbols)), [])
        positions = [first, *(later if grant["dmrs"]["additional_position"] else [])]
        hops.append(Hop(symbols, list(range(prb, prb + grant["prbs"])), [symbols[i] for i in positions]))
    return hops


def ptrs_symbols(grant: Keys, dmrs: list[int]) -> list[int]:
    """6.4.1.2.2.1."""
    step, reference, i, found = grant["ptrs"]["time_density"], grant["symbol_start"], 0, []
    while reference + i * step < grant["symbol_start"] + grant["symbols"]:
        hit = [s for s in dmrs if max(reference + (i - 1) * step + 1, reference) <= s <= reference + i * step]
        if hit and (hit[-1], 1) != (reference, i):
            reference, i = hit[-1], 1
        else:
            found += [] if hit else [reference + i * step]
            i += 1
    return found


def add_pilots(grant: Keys, hops: list[Hop], slot: int, free: Array, grid: Array) -> None:
    """Takes their REs out of `free`."""
    nr, user, width = importlib.import_module("nr"), oracle_user(grant), grid.shape[2]
    skipped = 12 * grant["dmrs"].get("reference_prb", 0)
    user.prbs, all_dmrs = width // 12, [symbol for hop in hops for symbol in hop.dmrs]
    with mock.patch.object(nr, "dmrs_symbols", lambda _: all_dmrs):
        pilots = np.roll(nr.dmrs_grid(user, width // 12, slot), skipped, axis=2)
    for hop in hops:
        where = np.ix_(hop.dmrs, [12 * prb + k for prb in hop.prbs for k in range(12)])
        grid[:, where[0], where[1]] = pilots[:, where[0], where[1]]
        free[where] &= nr.cdm_group(user.dmrs.type, width)[where[1]] >= user.dmrs.cdm_groups_without_data
        if "ptrs" not in grant:
            continue
        spacing, layer = grant["ptrs"]["frequency_density"], grant["ptrs"]["layer"]
        port = user.dmrs.ports[layer]
        for prb in sorted(hop.prbs)[user.rnti % (len(hop.prbs) % spacing or spacing) :: spacing]:
            k = 12 * prb + PTRS_SUBCARRIERS[user.dmrs.type][port][grant["ptrs"]["re_offset"]]
            cover = -1 if port % 2 and (k // 2 if user.dmrs.type == 1 else k) % 2 else 1
            value = np.sign(pilots[layer, hop.dmrs[0], k].real) + 1j * np.sign(pilots[layer, hop.dmrs[0], k].imag)
            for symbol in set(ptrs_symbols(grant, all_dmrs)) & set(hop.symbols):
                grid[layer, symbol, k] = (
                    free[symbol, k] * cover * value * 10 ** (grant["ptrs"]["power_db"] / 20) / 2**0.5
                )
                free[symbol, k] = False


def transmit(grant: Keys, uplink: bool, slot: int, reserved: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """A random block and its grid. `reserved` is [symbol, subcarrier]. A ValueError says that it cannot be sent."""
    nr, user, hops = importlib.import_module("nr"), oracle_user(grant), hops_of(grant, uplink)
    grid, free = np.zeros((user.layers, *reserved.shape), complex), ~reserved
    add_pilots(grant, hops, slot, free, grid)
    order = [(s, 12 * prb + k) for hop in hops for s in hop.symbols for prb in hop.prbs for k in range(12)]
    places = [place for place in order if free[place]]
    if not places or grid[:, reserved].any():
        raise ValueError("no room for its data or its DM-RS")
    with mock.patch.object(nr, "dmrs_symbols", lambda _: [symbol for hop in hops for symbol in hop.dmrs]):
        block = rng.integers(0, 2, nr.tb_bits(user), dtype=np.uint8)
    coded = len(places) * user.layers * user.bits_per_symbol
    if len(block) + 48 > 0.75 * coded:
        raise ValueError("too high a code rate")
    bits = nr.scramble(
        nr.encode(block, user.rate, coded, user.bits_per_symbol, user.layers), user.rnti, user.scrambling_id
    )
    grid[:, *np.transpose(places)] = nr.modulate(bits, user.bits_per_symbol).reshape(-1, user.layers).T
    return block, grid
