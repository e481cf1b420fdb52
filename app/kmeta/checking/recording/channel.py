"""kmeta's end of the line to one recorded process. native/channel.cpp is the other.

The process sends calls: a header, numbers of 64 bits, a name and data. It waits for the reply to
most. Until that comes, it obeys commands of four numbers, with which kmeta reaches its memory.
"""

import socket
import struct
from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

from kmeta.checking.recording.stacks import Frame, Stack

_HEADER = struct.Struct("=QIHBB")
_COMMAND = struct.Struct("=4Q")
_CHUNK_BYTES = 1 << 18


class _Verb(IntEnum):
    REPLY = 0
    READ = 1
    WRITE = 2
    FILL = 3
    MOVE = 4
    CALL = 5


class Call(NamedTuple):
    name: str
    numbers: tuple[int, ...]
    data: bytes
    stack: Stack
    waits: bool


class Channel:
    """Each method raises ConnectionError once the process has ended."""

    def __init__(self, connection: socket.socket) -> None:
        self._socket, self._received, self._unsent = connection, bytearray(), bytearray()
        self._stacks: dict[int, Stack] = {0: ()}

    def calls(self) -> Iterator[Call]:
        """Reads once, and gives the calls that are then whole."""
        received, start = self._received, 0
        received += self._receive(_CHUNK_BYTES)
        while len(received) >= start + _HEADER.size:
            data_bytes, stack, count, name_bytes, waits = _HEADER.unpack_from(received, start)
            name_at = start + _HEADER.size + 8 * count
            data_at = name_at + name_bytes
            if len(received) < data_at + data_bytes:
                break
            numbers = struct.unpack_from(f"={count}Q", received, start + _HEADER.size)
            start = data_at + data_bytes
            name, data = received[name_at:data_at].decode(), bytes(received[data_at:start])
            if name == "stack":
                self._stacks[numbers[0]] = tuple(map(Frame.parsed, data.split(b"\0")[:-1]))
            else:
                yield Call(name, numbers, data, self._stacks[stack], bool(waits))
        del received[:start]

    def reply(self, status: int, value: int, *, launches_must_wait: bool) -> None:
        self._command(_Verb.REPLY, status, value % 2**64, launches_must_wait)
        self._flush()

    def read(self, address: int, size_bytes: int) -> bytes:
        self._command(_Verb.READ, address, size_bytes)
        self._flush()
        data = bytearray()
        while len(data) < size_bytes:
            data += self._receive(min(size_bytes - len(data), _CHUNK_BYTES))
        return bytes(data)

    def write(self, address: int, data: bytes | memoryview) -> None:
        self._command(_Verb.WRITE, address, len(data))
        self._unsent += data

    def fill(self, address: int, size_bytes: int, byte: int) -> None:
        self._command(_Verb.FILL, address, size_bytes, byte)

    def move(self, address: int, size_bytes: int, source: int) -> None:
        self._command(_Verb.MOVE, address, size_bytes, source)

    def call(self, function: int, argument: int) -> None:
        self._command(_Verb.CALL, function, argument)

    def _command(self, verb: _Verb, first: int, second: int, third: int = 0) -> None:
        if len(self._unsent) > _CHUNK_BYTES:
            self._flush()
        self._unsent += _COMMAND.pack(verb, first, second, third)

    def _flush(self) -> None:
        self._socket.sendall(self._unsent, socket.MSG_NOSIGNAL)
        self._unsent.clear()

    def _receive(self, most_bytes: int) -> bytes:
        if not (data := self._socket.recv(most_bytes)):
            raise ConnectionResetError
        return data
