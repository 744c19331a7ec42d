"""The downlink."""

import warnings
from collections import deque
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import numpy.typing as npt

from ._decoder import Result
from ._handle import Form, Handle, Pdu, StrPath, lines_of, values_of, whole
from ._library import Error, InputError, Payload, c, checked


def _payload_of(block: Pdu) -> Payload:
    rnti, payload = block.get("rnti"), block.get("payload")
    if rnti is None or payload is None:
        raise InputError("a block needs `rnti` and `payload`, and any other PDU needs `channel`")
    if isinstance(payload, np.ndarray) and payload.dtype != np.uint8:
        raise InputError(f"payload: expected bytes, not an array of {payload.dtype}; numpy.packbits makes them of bits")
    data = bytes.fromhex(payload) if isinstance(payload, str) else memoryview(payload).tobytes()
    return Payload(whole(rnti, "rnti", 32), data, len(data))


class Encoder(Handle):
    """Makes the downlink of one cell of a configuration. Its arguments and the forms of a slot are a `Decoder`'s.

    Samples have the cell's `downlink.level_dbfs`, against a full scale of 1, or of 32768 with "ci16". In a grid, a
    PDSCH layer has unit power.
    """

    def __init__(
        self, config_path: StrPath, *, cell: str | None = None, devices: str | None = None, form: Form = "cf32"
    ) -> None:
        super().__init__(c.bbpool_encoder_open, c.bbpool_encoder_close, (config_path, cell, devices), form)
        self.antennas: int = c.bbpool_encoder_antennas(self._pointer)
        self._in_flight: deque[tuple[npt.NDArray[Any], int]] = deque()

    def block_bytes(self, rnti: int, slot: int, grants: Iterable[Pdu] | None = None) -> int:
        """The size of the block that an RNTI's grant carries."""
        number, pdus = whole(slot, "slot", 64), lines_of(grants)
        with self._lock:
            return checked(c.bbpool_encoder_block_bytes(self._pointer, number, pdus, whole(rnti, "rnti", 32)))

    def encode(
        self, blocks: Iterable[Pdu | Result], slot: int, grants: Iterable[Pdu] | None = None
    ) -> npt.NDArray[Any]:
        """Encodes a slot, counted from slot 0 of frame 0.

        `blocks` have the keys of a blocks file's lines, of any channel, with `payload` as bytes or hex; a decoder's
        results will do. `grants` take the place of `downlink.users`.
        """
        with self._lock:
            if self._in_flight:
                raise InputError("slots are in flight; collect them first")
            self.submit(blocks, slot, grants)
            return self.collect()

    def submit(self, blocks: Iterable[Pdu | Result], slot: int, grants: Iterable[Pdu] | None = None) -> None:
        """Begins what `encode` does, and does not wait. Up to 16 slots may be in flight."""
        if isinstance(blocks, Mapping):
            raise InputError("blocks are a list of dictionaries; put even one in a list")
        shared: list[Payload] = []
        control: list[Pdu] = []
        for block in blocks:
            keys = vars(block) if isinstance(block, Result) else block
            if keys.get("channel", "pdsch") in ("pdsch", "pusch"):
                shared.append(_payload_of(keys))
            else:
                control.append(keys)
        pdus = b"\n".join(filter(None, (lines_of(grants), lines_of(control)))) or None
        number, payloads = whole(slot, "slot", 64), (Payload * len(shared))(*shared)
        with self._lock:
            count = c.bbpool_encoder_values(self._pointer, number)
            out = np.empty(count, np.int16 if self.form == "ci16" else np.float32)
            stride = count // self.antennas
            # The library writes to `out` later, also if a KeyboardInterrupt is raised as it returns.
            self._in_flight.append((out, len(shared)))
            try:
                checked(
                    c.bbpool_encoder_submit(
                        self._pointer, number, pdus, payloads, len(shared), out.ctypes.data, count, stride
                    )
                )
            except Error:
                self._in_flight.pop()
                raise

    def collect(self) -> npt.NDArray[Any]:
        """Waits for the oldest slot in flight."""
        with self._lock:
            oldest = [self._in_flight.popleft()] if self._in_flight else []
            try:
                sent = checked(c.bbpool_encoder_collect(self._pointer))
            except Error:
                self._in_flight.extendleft(oldest)
                raise
        out, blocks = oldest[0]
        if sent < blocks:
            warnings.warn(
                f"{blocks - sent} of {blocks} blocks were left out, for want of a fresh `sound`", stacklevel=2
            )
        if self.form == "ci16":
            return out.reshape(self.antennas, -1, 2)
        return out.view(np.complex64).reshape((self.antennas, 14, -1) if self.form == "grid" else (self.antennas, -1))

    def sound(self, samples: npt.ArrayLike, slot: int) -> None:
        """For `precoding: zf`: takes the users' SRS from an uplink slot."""
        array, count, stride = values_of(samples, self.form, self.antennas)
        with self._lock:
            checked(c.bbpool_encoder_sound(self._pointer, whole(slot, "slot", 64), array.ctypes.data, count, stride))
