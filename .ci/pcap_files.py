"""Classic little-endian pcap files, as lists of (microseconds, frame)."""

import struct
from pathlib import Path

Record = tuple[int, bytes]
ETHERNET, RAW_IP, COOKED, COOKED_2 = 1, 101, 113, 276


def read(path: Path) -> list[Record]:
    data, at, records = path.read_bytes(), 24, []
    while at < len(data):
        seconds, us, length, _ = struct.unpack_from("<4I", data, at)
        records.append((seconds * 10**6 + us, data[at + 16 : at + 16 + length]))
        at += 16 + length
    return records


def write(path: Path, records: list[Record], link_type: int = ETHERNET) -> None:
    body = (struct.pack("<4I", *divmod(us, 10**6), len(frame), len(frame)) + frame for us, frame in records)
    path.write_bytes(struct.pack("<IHH4I", 0xA1B2C3D4, 2, 4, 0, 0, 262144, link_type) + b"".join(body))


def message(frame: bytes) -> bytes:
    """The eCPRI message in an Ethernet frame with at most one tag, without padding."""
    start = 18 if frame[12:14] == b"\x81\x00" else 14
    return frame[start : start + 4 + int.from_bytes(frame[start + 2 : start + 4], "big")]
