"""Keeps the large arguments of calls until the instance has them."""

from __future__ import annotations

import ctypes
import threading
from typing import Any, NamedTuple

from rota._payload import Place

_MOST_REMEMBERED_BYTES = 512 << 20
_MOST_REMEMBERED_VALUES = 1024
_LEAST_TRIMMED_BYTES = 16 << 20
_PACK_BYTES = 8 << 20


class Value:
    """A copy of something large, as it was when its call was submitted."""

    __slots__ = ("content", "description")

    def __init__(self, content: bytes) -> None:
        self.content = content
        self.description: Any = None
        """The library gives this, with the content's digest, when the value is first sent."""


class Payload(NamedTuple):
    data: bytes
    values: tuple[Value, ...] = ()


class RecentValues:
    """Recognises content that earlier calls have had, which then needs no copy and no digest.

    It compares the content and not the object, since an array may have been changed meanwhile.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._values: dict[tuple[int, bytes], Value] = {}
        self._bytes = 0

    def value_of(self, content: memoryview) -> Value:
        key = len(content), content[:: len(content) // 256 + 1].tobytes()
        whole = content.obj
        is_bytes = type(whole) is bytes and len(whole) == len(content)
        with self._lock:
            value = self._values.pop(key, None)
            self._bytes += len(content) if value is None else 0
            if value is None or not (value.content is whole or value.content.startswith(content)):
                value = Value(whole if is_bytes and isinstance(whole, bytes) else bytes(content))
            self._values[key] = value
            while len(self._values) > 1 and (
                self._bytes > _MOST_REMEMBERED_BYTES or len(self._values) > _MOST_REMEMBERED_VALUES
            ):
                self._bytes -= len(self._values.pop(next(iter(self._values))).content)
        return value

    def clear(self) -> None:
        with self._lock:
            self._values.clear()
            freed, self._bytes = self._bytes, 0
        if freed >= _LEAST_TRIMMED_BYTES:
            # malloc would keep the copies' memory while anything lies above it in the heap.
            ctypes.CDLL(None).malloc_trim(0)


class Pack:
    """Joins the middling arguments of a `map`, so that they need not be a file each."""

    def __init__(self) -> None:
        self._value = Value(b"")
        self._content = bytearray()

    def add(self, content: memoryview) -> tuple[Value, int]:
        """Returns the value that will have the content, and its offset there."""
        if len(self._content) >= _PACK_BYTES:
            self.close()
        offset = len(self._content)
        self._content += content
        return self._value, offset

    def close(self) -> None:
        self._value.content = bytes(self._content)
        self._value, self._content = Value(b""), bytearray()


class PayloadValues:
    """Gathers the stored values of one payload."""

    _LARGEST_PACKED_BYTES = 256 << 10

    def __init__(self, recent: RecentValues, pack: Pack | None = None) -> None:
        self._recent = recent
        self._pack = pack
        self._numbers: dict[Value, int] = {}

    def add(self, content: memoryview) -> Place:
        if self._pack is not None and len(content) <= self._LARGEST_PACKED_BYTES:
            value, offset = self._pack.add(content)
        else:
            value, offset = self._recent.value_of(content), 0
        return self._numbers.setdefault(value, len(self._numbers)), offset, len(content)

    def payload(self, data: bytes) -> Payload:
        return Payload(data, tuple(self._numbers))
