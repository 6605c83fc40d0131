"""Turns values into the payloads that `_payload` describes."""

from __future__ import annotations

import functools
import marshal
import pickle
import sys
import types
from collections.abc import Sequence
from typing import Any, Callable, NamedTuple, Protocol

import cloudpickle

from rota import _classes, _shared_globals
from rota._payload import (
    LAYOUT,
    MOST_INLINE_BYTES,
    MOST_VALUE_BYTES,
    PROTOCOL,
    Place,
    Segment,
    cached_function,
    global_generator,
    rebuild_exception,
)
from rota.errors import Error, PickleError, ValueTooLarge

# An array or a string of this size is stored by itself, so that calls which share it share a file.
_OWN_SEGMENT_BYTES = 1 << 20

_NUMBER_TYPES = frozenset({int, float, bool, type(None)})
_LONGEST_PLAIN = 200
_CACHED_FUNCTION = type(functools.cache(len))
_PARTS_OF_A_REDUCTION_BY_VALUE = 6
# `from random import random` and SciPy's distributions hold these. A copy would give every call the
# same numbers, whatever it seeds. The key is the name of the generator's class.
_GLOBAL_GENERATORS = {
    "Random": ("random", "_inst"),
    "RandomState": ("numpy.random.mtrand", "_rand"),
    "Generator": ("torch", "default_generator"),
}


def is_plain(value: Any) -> bool:
    """Says whether the value is small, cannot change, and needs nothing of cloudpickle."""
    kind = type(value)
    if kind is tuple:
        return len(value) <= _LONGEST_PLAIN and all(type(one) in _NUMBER_TYPES for one in value)
    return kind in _NUMBER_TYPES or (kind in (str, bytes) and len(value) <= _LONGEST_PLAIN)


class Store(Protocol):
    """Takes the large segments of one payload."""

    def add(self, content: memoryview) -> Place: ...


class _Overflow(BaseException):
    """Ends a pickling that has outgrown its room. No `__reduce__` of a user's should catch it."""


class _Sink:
    """Collects what a pickler writes, and copies none of it."""

    def __init__(self, room: int, smallest_buffer: int = _OWN_SEGMENT_BYTES) -> None:
        self.room = room
        self._smallest_buffer = smallest_buffer
        self.chunks: list[Any] = []
        self.buffers: list[memoryview] = []

    def write(self, chunk: Any) -> None:
        if type(chunk) is not bytes:
            chunk = pickle.PickleBuffer(chunk).raw()
        self.room -= len(chunk)
        if self.room < 0:
            raise _Overflow
        self.chunks.append(chunk)

    def take_buffer(self, buffer: pickle.PickleBuffer) -> bool:
        """Returns whether the buffer is to be written into the stream after all."""
        content = buffer.raw()
        if len(content) < self._smallest_buffer:
            return True
        self.room -= len(content)
        if self.room < 0:
            raise _Overflow
        self.buffers.append(content)
        return False


class Rules(NamedTuple):
    """Says how a client pickles a call or an initializer. A result is pickled without rules."""

    reduce: Callable[[Any], Any]
    """This sees each object first, and returns a reduction or None."""
    shares_globals: Callable[[dict[str, Any]], bool] | None
    """This says whether the initializer has those globals. It is None without an initializer."""


class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, sink: _Sink, rules: Rules | None, after: Pickler | None) -> None:
        super().__init__(sink, PROTOCOL, buffer_callback=sink.take_buffer)
        self._rules = rules
        self._helpers: set[types.FunctionType] = set()
        if after is not None:
            self.memo = after.memo  # type: ignore[has-type]
            self.globals_ref = after.globals_ref  # type: ignore[has-type]

    def reducer_override(self, value: Any) -> Any:
        rules = self._rules
        if rules is not None and (reduced := rules.reduce(value)) is not None:
            return reduced
        kind = type(value)
        if kind is types.CodeType:
            # cloudpickle may drop the file's name, which tracebacks need.
            return marshal.loads, (marshal.dumps(value),)
        if issubclass(kind, BaseException):
            return _reduce_exception(value)
        if kind is _CACHED_FUNCTION and value.__module__ == "__main__":
            return cached_function, (value.__wrapped__, value.cache_parameters())
        place = _GLOBAL_GENERATORS.get(kind.__name__)
        if place is not None and value is getattr(sys.modules.get(place[0]), place[1], None):
            return global_generator, place
        reduced = super().reducer_override(value)
        if reduced is NotImplemented or len(reduced) < _PARTS_OF_A_REDUCTION_BY_VALUE:
            return reduced
        if issubclass(kind, type):
            return _classes.reduce_class(value, reduced, is_in_call=rules is not None)
        if rules is None:
            return _shared_globals.reduce_returned_function(value, reduced, self._helpers)
        if rules.shares_globals is None:
            return reduced
        return _shared_globals.reduce_sent_function(
            reduced, rules.shares_globals(value.__globals__)
        )


def _reduce_exception(error: BaseException) -> Any:
    """Pickle calls an exception's class with its `args`, which many a class does not take."""
    kind = type(error)
    has_own_reduction = kind.__reduce__ is not BaseException.__reduce__
    if has_own_reduction or not isinstance(kind.__init__, types.FunctionType):
        return NotImplemented
    return rebuild_exception, (kind, error.args), vars(error)


class Pickled(NamedTuple):
    data: bytes
    pickler: Pickler
    """A payload that continues this one needs the pickler's memo."""


def dump(
    value: Any,
    subject: str,
    store: Store,
    rules: Rules | None = None,
    after: Pickler | None = None,
    members: Sequence[Any] = (),
    room: int = MOST_INLINE_BYTES,
) -> Pickled:
    """Returns the bytes of the value's payload, and gives `store` whatever exceeds `room`.

    `subject` names the value in an error. Of the value's `members`, the large ones are pickled
    first and apart, so that their bytes do not depend on the small ones.
    """
    try:
        small = _dump_within(room, value, rules, after)
        if small is not None:
            return small
        large = [one for one in members if not _dump_within(MOST_INLINE_BYTES, one, rules, after)]
        return _dump_in_segments([*large, value], store, rules, after, room)
    except _Overflow:
        message = (
            f"{subject} would take more than {MOST_VALUE_BYTES >> 30}G, which is the bound: "
            "keep such data in a file"
        )
        raise ValueTooLarge(message) from None
    except Error:
        raise
    except Exception as error:
        raise PickleError(f"cannot pickle {subject}: {error}") from error


def dump_plainly(value: Any) -> bytes:
    """Returns one pickle with all of the value in it."""
    sink = _Sink(sys.maxsize, smallest_buffer=sys.maxsize)
    Pickler(sink, None, None).dump(value)
    return b"".join(sink.chunks)


def _dump_within(
    room: int, value: Any, rules: Rules | None, after: Pickler | None
) -> Pickled | None:
    sink = _Sink(room)
    pickler = Pickler(sink, rules, after)
    try:
        pickler.dump(value)
    except _Overflow:
        return None
    return Pickled(b"".join(sink.chunks), pickler)


def _dump_in_segments(
    values: Sequence[Any], store: Store, rules: Rules | None, after: Pickler | None, room: int
) -> Pickled:
    sink = _Sink(MOST_VALUE_BYTES)
    pickler = Pickler(sink, rules, after)
    contents = []
    for value in values:
        pickler.dump(value)
        contents += _join_small(sink.chunks)
        sink.chunks.clear()
    stream: list[Segment] = []
    for content in contents:
        if len(content) <= room:
            room -= len(content)
            stream.append(bytes(content))
        else:
            stream.append(store.add(content))
    buffers = [store.add(content) for content in sink.buffers]
    return Pickled(LAYOUT + pickle.dumps((len(values), stream, buffers), PROTOCOL), pickler)


def _join_small(chunks: list[Any]) -> list[memoryview]:
    """Joins each run of small chunks, and leaves the large ones as they are."""
    joined = []
    start = 0
    for place, chunk in enumerate(chunks):
        if len(chunk) >= _OWN_SEGMENT_BYTES:
            joined += [b"".join(chunks[start:place]), chunk]
            start = place + 1
    joined.append(b"".join(chunks[start:]))
    return [memoryview(content) for content in joined if len(content) > 0]
