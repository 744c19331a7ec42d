"""libbbpool's functions, as include/bbpool/bbpool.h declares them. ctypes releases the interpreter's lock in each."""

import ctypes
import os
from ctypes import POINTER, c_bool, c_char_p, c_int, c_int64, c_size_t, c_uint, c_void_p
from pathlib import Path

FORMS = {"ci16": 0, "cf32": 1, "grid": 2}
PDUS = 4
DETAILS = 8
INTERLEAVED = 0


class Error(RuntimeError):
    """Something went wrong while running."""


class InputError(Error, ValueError):
    """The configuration, a PDU or an array is wrong. Nothing has changed."""


class Payload(ctypes.Structure):
    _fields_ = [("rnti", c_int), ("bytes", c_char_p), ("count", c_size_t)]


_OPEN = (c_void_p, c_char_p, c_char_p, c_char_p, c_uint)
_VALUES = (c_void_p, c_size_t, c_size_t)

# The result's type, and then the arguments'.
_FUNCTIONS: dict[str, tuple[type | None, ...]] = {
    "version": (c_char_p,),
    "error": (c_char_p,),
    "error_is_input": (c_bool,),
    "decoder_open_with": _OPEN,
    "decoder_close": (None, c_void_p),
    "decoder_antennas": (c_int, c_void_p),
    "slot_values": (c_size_t, c_void_p, c_int64),
    "decoder_submit": (c_int, c_void_p, c_int64, c_char_p, *_VALUES),
    "decoder_collect": (c_int, c_void_p),
    "decoder_block": (c_void_p, c_void_p, c_int),
    "decoder_lines": (c_char_p, c_void_p),
    "block_payload": (c_void_p, c_void_p),
    "block_detail": (POINTER(ctypes.c_float), c_void_p, c_int, POINTER(c_size_t)),
    "encoder_open": _OPEN,
    "encoder_close": (None, c_void_p),
    "encoder_antennas": (c_int, c_void_p),
    "encoder_values": (c_size_t, c_void_p, c_int64),
    "encoder_block_bytes": (c_int, c_void_p, c_int64, c_char_p, c_int),
    "encoder_submit": (c_int, c_void_p, c_int64, c_char_p, POINTER(Payload), c_int, *_VALUES),
    "encoder_collect": (c_int, c_void_p),
    "encoder_sound": (c_int, c_void_p, c_int64, *_VALUES),
}

c = ctypes.CDLL(os.environ.get("BBPOOL_LIBRARY") or str(Path(__file__).parent / "lib" / "libbbpool.so"))
for _name, (_result, *_arguments) in _FUNCTIONS.items():
    _function = getattr(c, f"bbpool_{_name}")
    _function.restype, _function.argtypes = _result, _arguments


def failure() -> Error:
    """What the last call in this thread has failed with."""
    return (InputError if c.bbpool_error_is_input() else Error)(c.bbpool_error().decode())


def checked(result: int) -> int:
    if result < 0:
        raise failure()
    return result
