"""Messages between processes: a JSON header followed by the raw bytes of some tensors."""

import json
import struct
from math import prod
from typing import Any

import numpy as np

from .bundle import Tensors

Header = dict[str, Any]
ALIGNMENT = 16
_LENGTH = struct.Struct("<I")


def encode(header: Header, tensors: Tensors | None = None) -> bytes:
    arrays = {name: a.astype(str) if a.dtype.hasobject else a for name, a in (tensors or {}).items()}
    text = json.dumps([header, [(name, array.dtype.str, array.shape) for name, array in arrays.items()]]).encode()
    pieces: list[Any] = [_LENGTH.pack(len(text)), text, bytes(-(_LENGTH.size + len(text)) % ALIGNMENT)]
    for array in arrays.values():
        pieces += [np.ascontiguousarray(array).reshape(-1).view(np.uint8), bytes(-array.nbytes % ALIGNMENT)]
    return b"".join(pieces)


def decode(message: bytes) -> tuple[Header, Tensors]:
    """The tensors are read-only views of the message. NumPy refuses to make objects of raw bytes."""
    end = _LENGTH.size + _LENGTH.unpack_from(message)[0]
    header, layout = json.loads(message[_LENGTH.size : end])
    tensors = {}
    for name, dtype, shape in layout:
        start = end + -end % ALIGNMENT
        tensors[name] = np.frombuffer(message, dtype, prod(shape), start).reshape(shape)
        end = start + tensors[name].nbytes
    return header, tensors
