"""What a decoder and an encoder share: the library's object, and the forms in which it takes its arguments."""

import json
import operator
import os
import threading
import weakref
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal, Self

import numpy as np
import numpy.typing as npt

from ._library import FORMS, INTERLEAVED, PDUS, Error, InputError, failure

Form = Literal["cf32", "ci16", "grid"]
Pdu = Mapping[str, Any]
StrPath = str | os.PathLike[str]


def _plain(value: object) -> object:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, bytes | bytearray):
        return value.hex()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, range):
        return list(value)
    raise InputError(f"a PDU cannot hold a {type(value).__name__}")


_to_json = json.JSONEncoder(default=_plain).encode


def lines_of(pdus: Iterable[Pdu] | None) -> bytes | None:
    if pdus is None:
        return None
    if isinstance(pdus, Mapping | str):
        raise InputError("grants are a list of dictionaries; put even one in a list")
    return "\n".join(map(_to_json, pdus)).encode()


def whole(number: int, name: str, bits: int) -> int:
    """ctypes would drop the bits that do not fit."""
    number = operator.index(number)
    if number.bit_length() >= bits:
        raise InputError(f"{name} {number} is out of range")
    return number


def values_of(samples: npt.ArrayLike, form: Form, antennas: int) -> tuple[npt.NDArray[Any], int, int]:
    """An array in an order that the library reads, with its count of values and its stride."""
    array = np.asarray(samples)
    if form == "ci16":
        if array.dtype != np.int16 or array.ndim != 3 or array.shape[2] != 2:
            raise InputError(f"expected int16 of antennas by samples by I and Q, not {array.dtype} of {array.shape}")
        array = (array if array.strides[2] == 2 else np.ascontiguousarray(array)).view(np.int32)[:, :, 0]
    elif array.dtype.kind != "c" or array.ndim != (3 if form == "grid" else 2):
        axes = "symbols by subcarriers" if form == "grid" else "samples"
        raise InputError(f"expected a complex array of antennas by {axes}, not {array.dtype} of {array.shape}")
    elif form == "grid":
        if array.shape[1] != 14:
            raise InputError(f"expected antennas by 14 symbols by subcarriers, not {array.shape}")
        array = np.ascontiguousarray(array, np.complex64).reshape(len(array), -1)
    elif array.dtype != np.complex64:
        array = array.astype(np.complex64)
    if len(array) != antennas:
        raise InputError(f"the first axis has {len(array)} antennas, and the cell has {antennas}")
    row, step = array.strides
    size = array.itemsize
    if form != "grid" and (row, step) == (size, size * len(array)) and array.flags.aligned:
        return array, 2 * array.size, INTERLEAVED
    if step != size or row < size * array.shape[1] or row % size or not array.flags.aligned:
        array = array.copy()
        row = size * array.shape[1]
    return array, 2 * array.size, 2 * row // size


class Handle:
    """Threads that share one take turns."""

    def __init__(
        self,
        open_: Callable[..., int | None],
        close: Callable[[int], None],
        names: tuple[StrPath, str | None, str | None],
        form: Form,
        flags: int = 0,
    ) -> None:
        if form not in FORMS:
            raise InputError(f"form {form!r} is not one of {', '.join(FORMS)}")
        texts = [None if name is None else os.fsencode(name) for name in names]
        if any(text and b"\0" in text for text in texts):
            raise InputError("a path, a cell's name or a list of devices cannot hold a zero byte")
        pointer = open_(*texts, FORMS[form] | PDUS | flags)
        if not pointer:
            raise failure()
        self.form = form
        self._open: int | None = pointer
        self._lock = threading.RLock()
        # At exit, a daemon thread may still be inside the library.
        self._close = weakref.finalize(self, close, pointer)
        self._close.atexit = False
        _handles.add(self)

    @property
    def _pointer(self) -> int:
        if not self._open:
            raise Error(f"this {type(self).__name__} has been closed")
        return self._open

    def close(self) -> None:
        """Stops its threads and frees its memory."""
        with self._lock:
            self._open = None
            self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> str:
        raise TypeError(f"a {type(self).__name__} cannot be copied or sent to another process; open one there")


_handles: weakref.WeakSet[Handle] = weakref.WeakSet()


def _unlock() -> None:
    """A thread of the parent may have held one. The library then refuses the child's calls."""
    for handle in _handles:
        handle._lock = threading.RLock()


os.register_at_fork(after_in_child=_unlock)
