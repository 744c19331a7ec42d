#!/usr/bin/env python3
"""Write cases whose captures hold the same slots in other ways: capture_variants.py FOLDER CASE..."""

import itertools
import random
import shutil
import struct
import subprocess
import sys
from pathlib import Path

import pcap_files
from pcap_files import Record


def slot_of(record: Record) -> int:
    return int.from_bytes(pcap_files.message(record[1])[9:12], "big") >> 6


def shuffled(records: list[Record]) -> list[Record]:
    rng, slots = random.Random(1), [list(slot) for _, slot in itertools.groupby(records, slot_of)]
    return [record for slot in slots for record in rng.sample(slot, len(slot))]


def doubled(records: list[Record]) -> list[Record]:
    return [record for record in records for _ in range(2)]


def cooked(frame: bytes) -> bytes:
    return struct.pack(">3H8s", 0, 1, 6, frame[6:12]) + frame[12:]


def cooked_2(frame: bytes) -> bytes:
    return struct.pack(">HHIHBB8s", 0xAEFE, 0, 2, 1, 0, 6, frame[6:12]) + pcap_files.message(frame)


def over_udp(frame: bytes) -> bytes:
    message, here = pcap_files.message(frame), bytes([127, 0, 0, 1])
    ip = struct.pack(">BBHIBBH4s4s", 0x45, 0, 28 + len(message), 0, 64, 17, 0, here, here)
    return ip + struct.pack(">4H", 5001, 5000, 8 + len(message), 0) + message


def add_case(folder: Path, case: Path, name: str) -> Path:
    """Returns where its capture goes."""
    place = folder / f"{case.name}-{name}"
    place.mkdir(parents=True, exist_ok=True)
    for file in ("cell.yaml", "expected.jsonl"):
        shutil.copyfile(case / file, place / file)
    return place / "rx.pcap"


def main(folder: Path, *cases: Path) -> None:
    for case in cases:
        records = pcap_files.read(case / "rx.pcap")
        variants = {
            "shuffled": (shuffled(records), pcap_files.ETHERNET),
            "doubled": (doubled(records), pcap_files.ETHERNET),
            "both-untimed": ([(0, frame) for _, frame in shuffled(doubled(records))], pcap_files.ETHERNET),
            "cooked": ([(us, cooked(frame)) for us, frame in records], pcap_files.COOKED),
            "cooked-2": ([(us, cooked_2(frame)) for us, frame in records], pcap_files.COOKED_2),
            "udp": ([(us, over_udp(frame)) for us, frame in records], pcap_files.RAW_IP),
        }
        for name, variant in variants.items():
            pcap_files.write(add_case(folder, case, name), *variant)
        # The oracle's check knows only the name rx.pcap.
        subprocess.run(["editcap", "-F", "pcapng", case / "rx.pcap", add_case(folder, case, "pcapng")], check=True)


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(*map(Path, sys.argv[1:]))
