"""Receives binary WebSocket messages directly into their final buffers.

aiohttp's parser copies a fragmented message five times, which limits a process to a third of the socket's rate. This
protocol sits between the transport and aiohttp, which still handles the handshake, text, control frames and sending.
"""

import asyncio
import struct
import sys
from collections.abc import Callable
from typing import Any

import aiohttp
import numpy as np

# RFC 6455, section 5.2. A server does not mask its frames.
FIN_BIT = 0x80
OPCODE_CONTINUATION = 0
OPCODE_BINARY = 2
EXTENDED_LENGTHS = {126: struct.Struct(">2xH"), 127: struct.Struct(">2xQ")}

# A binary message is this prefix, that many bytes of JSON, and a payload.
LENGTH_PREFIX = struct.Struct("<I")
PAYLOAD_ALIGNMENT = 16  # as malloc aligns

STAGING_BUFFER_BYTES = 64 << 10
# A read into a message goes this far past its frame, which saves a read for the next header and length prefix.
LOOKAHEAD_BYTES = 14
# Replies of one image size differ in the length of their JSON.
SIZE_HINT_MARGIN_BYTES = 4096


def allocate_buffer(size: int, aligned_offset: int = 0) -> memoryview:
    padding = -aligned_offset % PAYLOAD_ALIGNMENT
    return np.empty(padding + size, np.uint8).data[padding:]  # unlike a bytearray, not filled with zeros


class BinaryReceiver(asyncio.BufferedProtocol):
    """Passes each binary message to `on_message`, and all other bytes to `protocol`."""

    def __init__(self, protocol: asyncio.Protocol) -> None:
        self.on_message: Callable[[memoryview], None] = lambda message: None
        self.received_bytes = 0
        self._protocol = protocol
        self._staging_buffer = allocate_buffer(STAGING_BUFFER_BYTES)
        self._staged_bytes = 0  # of an incomplete header, at the start of the staging buffer
        self._has_http_response = False
        self._frame_remaining_bytes = 0
        self._is_binary_frame = False
        self._is_final_frame = False
        self._message: memoryview | None = None
        self._message_size = 0
        self._payload_offset = 0
        self._size_hint = 0

    def get_buffer(self, sizehint: int) -> memoryview:
        if self._is_binary_frame:
            assert self._message is not None
            return self._message[self._message_size :][: self._frame_remaining_bytes + LOOKAHEAD_BYTES]
        return self._staging_buffer[self._staged_bytes :]

    def buffer_updated(self, nbytes: int) -> None:
        self.received_bytes += nbytes
        if self._is_binary_frame:
            data = memoryview(bytes(self.get_buffer(-1)[self._frame_remaining_bytes : nbytes]))
            self._advance_message(nbytes - len(data))
        else:
            data = self._staging_buffer[: self._staged_bytes + nbytes]
        while data and (consumed_bytes := self._consume(data)):
            data = data[consumed_bytes:]
        self._staged_bytes = len(data)
        self._staging_buffer[: len(data)] = data

    def connection_lost(self, exc: Exception | None) -> None:
        self._protocol.connection_lost(exc)

    def eof_received(self) -> bool | None:
        return self._protocol.eof_received()

    def pause_writing(self) -> None:
        self._protocol.pause_writing()

    def resume_writing(self) -> None:
        self._protocol.resume_writing()

    def _consume(self, data: memoryview) -> int:
        """Handles a prefix of `data` and returns its size, or 0 if a header is incomplete."""
        if not self._has_http_response:
            return self._consume_http_header(bytes(data))
        if not self._frame_remaining_bytes:
            return self._consume_frame_header(data)
        chunk = data[: self._frame_remaining_bytes]
        if self._is_binary_frame:
            self.get_buffer(-1)[: len(chunk)] = chunk
            self._advance_message(len(chunk))
        else:
            self._frame_remaining_bytes -= len(chunk)
            self._protocol.data_received(bytes(chunk))
        return len(chunk)

    def _consume_http_header(self, data: bytes) -> int:
        header, separator, _ = data.partition(b"\r\n\r\n")
        if not separator and len(data) < STAGING_BUFFER_BYTES and b"HTTP/".startswith(data[:5]):
            return 0
        self._has_http_response = True
        if header.split()[1:2] != [b"101"]:
            self._frame_remaining_bytes = sys.maxsize  # no frames follow, so aiohttp gets everything
        self._protocol.data_received(header + separator)
        return len(header + separator)

    def _consume_frame_header(self, data: memoryview) -> int:
        if len(data) < 2:
            return 0
        header_size, frame_size = 2, data[1]
        if extended_length := EXTENDED_LENGTHS.get(frame_size):
            if len(data) < extended_length.size:
                return 0
            header_size, (frame_size,) = extended_length.size, extended_length.unpack_from(data)
        is_binary = data[0] & ~FIN_BIT == (OPCODE_BINARY if self._message is None else OPCODE_CONTINUATION)
        if is_binary and self._message is None and frame_size >= LENGTH_PREFIX.size:
            if len(data) < header_size + LENGTH_PREFIX.size:
                return 0
            self._payload_offset = LENGTH_PREFIX.size + LENGTH_PREFIX.unpack_from(data, header_size)[0]
        self._frame_remaining_bytes = frame_size
        if is_binary:
            self._is_binary_frame, self._is_final_frame = True, bool(data[0] & FIN_BIT)
            self._reserve_message(self._message_size + frame_size + LOOKAHEAD_BYTES)
            self._advance_message(0)  # ends an empty frame
        else:
            self._protocol.data_received(bytes(data[:header_size]))
        return header_size

    def _reserve_message(self, size: int) -> None:
        """A message's size is known only at its final frame. Until then the previous message's is the estimate."""
        capacity = 0 if self._message is None else len(self._message)
        if self._message is not None and size <= capacity and not (self._is_final_frame and capacity > 2 * size):
            return
        capacity = size if self._is_final_frame else max(size, 2 * capacity, self._size_hint)
        message = allocate_buffer(capacity, self._payload_offset)
        if self._message is not None:
            message[: self._message_size] = self._message[: self._message_size]
        self._message = message

    def _advance_message(self, byte_count: int) -> None:
        self._message_size += byte_count
        self._frame_remaining_bytes -= byte_count
        self._is_binary_frame = self._frame_remaining_bytes > 0
        if self._is_final_frame and not self._is_binary_frame:
            assert self._message is not None
            message = self._message[: self._message_size]
            self._message, self._message_size, self._size_hint = None, 0, len(message) + SIZE_HINT_MARGIN_BYTES
            self.on_message(message)


class ReceiverConnector(aiohttp.TCPConnector):
    """Installs a BinaryReceiver before the handshake. `transport` and `receiver` are the latest connection's."""

    transport: asyncio.Transport
    receiver: BinaryReceiver

    async def connect(self, *args: Any, **kwargs: Any) -> aiohttp.connector.Connection:
        connection = await super().connect(*args, **kwargs)
        assert connection.transport and connection.protocol is not None
        self.transport, self.receiver = connection.transport, BinaryReceiver(connection.protocol)
        self.transport.set_protocol(self.receiver)
        return connection
