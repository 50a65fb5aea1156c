"""Decodes the server's NPY and NPZ payloads."""

import functools
import io
import struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

NPY_PREFIX = struct.Struct("<8xH")  # the header's length
ZIP_LOCAL_HEADER = struct.Struct("<4s18xIHH")  # the signature, and the lengths of the data, name and extra field


@functools.lru_cache
def parse_npy_header(header: bytes) -> tuple[tuple[int, ...], np.dtype[Any]]:
    stream = io.BytesIO(header)
    np.lib.format.read_magic(stream)  # type: ignore[no-untyped-call]
    shape, _, dtype = np.lib.format.read_array_header_1_0(stream)  # type: ignore[no-untyped-call]
    return shape, dtype


def decode_npy(data: memoryview) -> Array:
    """Returns a writable, aligned array. It shares the memory of `data`, if that is both."""
    offset = NPY_PREFIX.size + NPY_PREFIX.unpack_from(data)[0]
    shape, dtype = parse_npy_header(bytes(data[:offset]))
    array = np.frombuffer(data, dtype, offset=offset).reshape(shape)
    return array if array.flags.behaved else array.copy()


def split_npz(data: memoryview) -> dict[str, memoryview]:
    """Returns each member's NPY bytes. numpy.load would copy and checksum them, at a fraction of the socket's rate."""
    members = {}
    while data[:4] == b"PK\x03\x04":
        _, size, name_length, extra_length = ZIP_LOCAL_HEADER.unpack_from(data)
        name = str(data[ZIP_LOCAL_HEADER.size : ZIP_LOCAL_HEADER.size + name_length], "ascii")
        start = ZIP_LOCAL_HEADER.size + name_length + extra_length
        members[name.removesuffix(".npy")], data = data[start : start + size], data[start + size :]
    return members
