"""The uplink."""

import ctypes
import json
from collections.abc import Iterable
from typing import Any

import numpy as np
import numpy.typing as npt

from ._handle import Form, Handle, Pdu, StrPath, lines_of, values_of, whole
from ._library import DETAILS, Error, InputError, c, checked


class Result:
    """A line of `bbpool decode`, with its keys as attributes. Those below are None where the line lacks them."""

    channel: str = "pusch"
    cell: str
    sfn: int
    slot: int
    rnti: int | None = None
    tb_bits: int | None = None
    crc_ok: bool | None = None
    payload: bytes | None = None
    harq_id: int | None = None
    transmissions: int | None = None
    ldpc_iterations: int | None = None
    saved_by_sic: bool | None = None
    detected: bool | None = None
    sinr_db: float | None = None
    power_dbfs: float | None = None
    timing_advance_ns: int | None = None
    frequency_offset_hz: int | None = None
    sounding: str | None = None
    format: int | None = None
    harq: str | None = None
    sr: str | None = None
    csi1: str | None = None
    csi2: str | None = None
    symbol_start: int | None = None
    prb_start: int | None = None
    preamble: int | None = None
    delay_ns: int | None = None
    snr_db: float | None = None

    # Of a block, from a decoder with `details`.
    channel_estimate: npt.NDArray[np.complex64] | None = None
    symbols: npt.NDArray[np.complex64] | None = None
    llrs: npt.NDArray[np.float32] | None = None

    def __init__(self, keys: dict[str, Any]) -> None:
        self.__dict__ = keys

    def __repr__(self) -> str:
        short = (f"{key}={value!r}" for key, value in vars(self).items() if not isinstance(value, bytes | np.ndarray))
        return f"Result({', '.join(short)})"


def _detail(block: int, kind: int) -> npt.NDArray[Any]:
    shape = (ctypes.c_size_t * 3)()
    values = c.bbpool_block_detail(block, kind, shape)
    axes = list(shape)[: 3 - kind]
    if len(axes) == 1:
        return np.ctypeslib.as_array(values, axes).copy()
    return np.ctypeslib.as_array(values, [*axes, 2]).view(np.complex64)[..., 0].copy()


class Decoder(Handle):
    """Receives one cell of a configuration: the first, unless `cell` names another.

    `devices` is a list such as "cpu:2", in place of the file's. `form` says what a slot is: "cf32", a complex array of
    antennas by samples; "ci16", int16 of antennas by samples by I and Q; or "grid", a complex array of antennas by 14
    symbols by subcarriers. With `details`, each block also has its `channel_estimate`, `symbols` and `llrs`.
    """

    def __init__(
        self,
        config_path: StrPath,
        *,
        cell: str | None = None,
        devices: str | None = None,
        form: Form = "cf32",
        details: bool = False,
    ) -> None:
        names = (config_path, cell, devices)
        super().__init__(c.bbpool_decoder_open_with, c.bbpool_decoder_close, names, form, DETAILS if details else 0)
        self.antennas: int = c.bbpool_decoder_antennas(self._pointer)
        self._details = details
        self._in_flight = 0

    def slot_samples(self, slot: int) -> int:
        """How many samples, or resource elements, an antenna has in that slot."""
        with self._lock:
            count: int = c.bbpool_slot_values(self._pointer, whole(slot, "slot", 64))
        return count // (2 * self.antennas)

    def decode(self, samples: npt.ArrayLike, slot: int, grants: Iterable[Pdu] | None = None) -> list[Result]:
        """Decodes a slot, counted from slot 0 of frame 0.

        `grants` have the keys of a grants file's lines, of any channel, and take the place of `uplink.users`.
        """
        with self._lock:
            if self._in_flight:
                raise InputError("slots are in flight; collect them first")
            self.submit(samples, slot, grants)
            return self.collect()

    def submit(self, samples: npt.ArrayLike, slot: int, grants: Iterable[Pdu] | None = None) -> None:
        """Begins what `decode` does, and does not wait. The samples are copied. Up to 16 slots may be in flight."""
        array, count, stride = values_of(samples, self.form, self.antennas)
        number, pdus = whole(slot, "slot", 64), lines_of(grants)
        with self._lock:
            # The count changes first, since a KeyboardInterrupt is raised as the library returns.
            self._in_flight += 1
            try:
                checked(c.bbpool_decoder_submit(self._pointer, number, pdus, array.ctypes.data, count, stride))
            except Error:
                self._in_flight -= 1
                raise

    def collect(self) -> list[Result]:
        """Waits for the oldest slot in flight. Its blocks come first, and then its PUCCHs and preambles."""
        with self._lock:
            pointer = self._pointer
            self._in_flight -= 1
            try:
                blocks = checked(c.bbpool_decoder_collect(pointer))
            except Error:
                self._in_flight += 1
                raise
            lines = c.bbpool_decoder_lines(pointer)[:-1].decode().replace("\n", ",")
            results = json.loads(f"[{lines}]")
            for index, keys in enumerate(results[:blocks]):
                block = c.bbpool_decoder_block(pointer, index)
                if keys["crc_ok"]:
                    keys["payload"] = ctypes.string_at(c.bbpool_block_payload(block), keys["tb_bits"] // 8)
                if self._details:
                    keys.update(channel_estimate=_detail(block, 0), symbols=_detail(block, 1), llrs=_detail(block, 2))
        return list(map(Result, results))
