"""Feeds random WebSocket streams to BinaryReceiver, cut at random offsets."""

import asyncio
import random
import struct

import numpy as np
import pytest

from shadecast.receiver import PAYLOAD_ALIGNMENT, BinaryReceiver

HANDSHAKE = b"HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\n\r\n"
TEXT, BINARY, PING = 1, 2, 9


class RecordingProtocol(asyncio.Protocol):
    data = b""

    def data_received(self, data):
        self.data += data


def encode_frame(opcode, data, is_final=True):
    first_byte, size = is_final << 7 | opcode, len(data)
    if size < 126:
        return bytes([first_byte, size]) + data
    return (
        struct.pack(">BBH", first_byte, 126, size) if size < 65536 else struct.pack(">BBQ", first_byte, 127, size)
    ) + data


def feed_stream(stream, generator):
    protocol, messages = RecordingProtocol(), []
    receiver = BinaryReceiver(protocol)
    receiver.on_message = messages.append
    remaining = memoryview(stream)
    while remaining:
        buffer = receiver.get_buffer(-1)
        size = min(len(buffer), len(remaining), generator.choice([1, 1, 3, 11, 5000, 1 << 20]))
        assert size > 0
        buffer[:size], remaining = remaining[:size], remaining[size:]
        receiver.buffer_updated(size)
    return messages, protocol.data


@pytest.mark.parametrize("seed", range(20))
def test_binary_messages_are_reassembled_and_other_frames_pass_through(seed):
    generator = random.Random(seed)
    stream, expected_messages, expected_other = HANDSHAKE, [], HANDSHAKE
    for _ in range(20):
        opcode, payload_offset = generator.choice([TEXT, BINARY, BINARY]), generator.randrange(4, 40)
        sizes = generator.choices([0, 1, 13, 125, 126, 65535, 65536, 100_000], k=generator.randrange(5))
        fragments = [struct.pack("<I", payload_offset - 4) + bytes(payload_offset), *map(generator.randbytes, sizes)]
        for index, fragment in enumerate(fragments):
            frame = encode_frame(0 if index else opcode, fragment, index == len(fragments) - 1)
            ping = encode_frame(PING, b"ping") * generator.randrange(2)
            stream += frame + ping
            expected_other += frame * (opcode == TEXT) + ping
        if opcode == BINARY:
            expected_messages.append(b"".join(fragments))

    messages, other = feed_stream(stream, generator)
    assert list(map(bytes, messages)) == expected_messages
    assert other == expected_other
    for message in messages:
        address = np.frombuffer(message, np.uint8).ctypes.data
        assert (address + 4 + struct.unpack_from("<I", message)[0]) % PAYLOAD_ALIGNMENT == 0
        assert len(message.obj) < 2 * len(message) + 100


@pytest.mark.parametrize(
    "start", [b"HTTP/1.1 401 Unauthorized\r\n\r\n", b"SSH-2.0\r\n", b"HTTP/1.1 200 " + b"x" * 70_000], ids=len
)
def test_stream_without_an_upgrade_passes_through(start):
    stream = start + encode_frame(BINARY, b"not a message")
    assert feed_stream(stream, random.Random(0)) == ([], stream)
