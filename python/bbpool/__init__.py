"""bbpool's 5G NR receiver and transmitter, on NumPy arrays. All signal processing is libbbpool's."""

from ._decoder import Decoder, Result
from ._encoder import Encoder
from ._library import Error, InputError
from ._library import c as _c

__all__ = ["Decoder", "Encoder", "Error", "InputError", "Result"]
__version__: str = _c.bbpool_version().decode()
