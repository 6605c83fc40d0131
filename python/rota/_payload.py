"""The form in which functions, arguments and results travel, and how it is read.

A small payload is one pickle. A large one is `LAYOUT`, followed by the pickle of three things: the
number of pickles in its stream, the segments of that stream, and the segments that are its buffers
of pickle's protocol 5. A segment is either bytes, or a place in one of the payload's stored values.
Journals keep payloads, so this form may only gain new first bytes.

A call's arguments continue the pickle of its function, so an object that both refer to stays one.
Arguments that are small and cannot change are `PLAIN`, followed by a pickle of their own.
"""

from __future__ import annotations

import functools
import importlib
import io
import pickle
import types
from collections.abc import Iterator, Sequence
from typing import Any, Callable, NamedTuple, Union

PROTOCOL = 5
LAYOUT = b"L"
PLAIN = b"P"
MOST_INLINE_BYTES = 16 << 10
MOST_VALUE_BYTES = 4 << 30

Place = tuple[int, int, int]
"""The number of a stored value in its payload, an offset in it, and a length."""
Segment = Union[bytes, Place]
ReadPlace = Callable[[int, int, int], memoryview]
"""Returns writable memory with the content of a place."""

inputs: list[Any] = []
"""In an interpreter, these are the results that stand for the futures of the current call."""


class Readable(NamedTuple):
    """A payload, with the means to read its stored values."""

    data: bytes
    read: ReadPlace


class Raised(NamedTuple):
    """What a call leaves in place of a result when it raises."""

    summary: str
    traceback: str
    exception: bytes | None
    is_from_initializer: bool


def input_value(number: int) -> Any:
    """A future among the arguments is pickled as a call of this function."""
    return inputs[number]


def cached_function(function: Callable[..., Any], parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)


def global_generator(module: str, name: str) -> Any:
    """A library's global generator of random numbers is pickled as a call of this function."""
    return getattr(importlib.import_module(module), name)


def rebuild_exception(kind: type[BaseException], args: tuple[Any, ...]) -> BaseException:
    """Makes an exception without its class's own `__init__`, which may take other arguments."""
    error = kind.__new__(kind, *args)
    for base in kind.__mro__:
        initialise = vars(base).get("__init__")
        if initialise is not None and not isinstance(initialise, types.FunctionType):
            initialise(error, *args)
            break
    return error


class _Stream(io.RawIOBase):
    """Reads one segment after another."""

    def __init__(self, segments: Iterator[memoryview]) -> None:
        self._segments = segments
        self._rest = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not self._rest:
            segment = next(self._segments, None)
            if segment is None:
                return 0
            self._rest = segment
        count = min(len(buffer), len(self._rest))
        buffer[:count] = self._rest[:count]
        self._rest = self._rest[count:]
        return count


def load(*payloads: Readable) -> list[Any]:
    """Returns the value of each payload. Each may refer to the objects of those before it."""
    if not any(payload.data.startswith(LAYOUT) for payload in payloads):
        unpickler = pickle.Unpickler(io.BytesIO(b"".join([payload.data for payload in payloads])))
        return [unpickler.load() for _ in payloads]

    layouts: list[Any] = [
        pickle.loads(data[1:]) if data.startswith(LAYOUT) else (1, [data], [])
        for data, _ in payloads
    ]

    def contents(part: int) -> Iterator[memoryview]:
        for layout, payload in zip(layouts, payloads):
            segments: Sequence[Segment] = layout[part]
            for segment in segments:
                yield memoryview(segment) if isinstance(segment, bytes) else payload.read(*segment)

    unpickler = pickle.Unpickler(io.BufferedReader(_Stream(contents(1))), buffers=contents(2))
    return [[unpickler.load() for _ in range(layout[0])][-1] for layout in layouts]
