"""Loads Rota's C++ client library, which alone knows the protocol. See python/binding/."""

from __future__ import annotations

import ctypes
import functools
import json
import mmap
import os
import struct
import threading
import weakref
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Callable, TypeVar

from rota._options import place_words
from rota.errors import Error, InputError

T = TypeVar("T")

_SMALLEST_MAPPED_BYTES = 1 << 20


class _Bytes(ctypes.Structure):
    _fields_ = (("data", ctypes.c_void_p), ("size", ctypes.c_size_t))


@functools.cache
def library_folder() -> Path:
    """Returns the `lib/rota` of the installation that this package is part of."""
    package = Path(__file__).absolute().parent
    for prefix in (*package.parents, *package.resolve().parents):
        if (prefix / "lib/rota/client.so").exists():
            return prefix / "lib/rota"
    raise Error(f"no folder above {package} has lib/rota/client.so: install Rota with pip")


@functools.cache
def _library() -> ctypes.CDLL:
    library = ctypes.CDLL(str(library_folder() / "client.so"))
    handle = ctypes.c_void_p
    signatures: dict[str, tuple[Any, list[Any]]] = {
        "rota_set_library_folder": (None, [ctypes.c_char_p]),
        "rota_open": (handle, [handle]),
        "rota_close": (None, [handle]),
        "rota_ask": (
            None,
            [handle, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_size_t, ctypes.c_void_p],
        ),
        "rota_forget_answer": (None, [handle]),
    }
    for name, (result, parameters) in signatures.items():
        function = getattr(library, name)
        function.restype, function.argtypes = result, parameters
    library.rota_set_library_folder(os.fsencode(library_folder()))
    return library


def join_words(words: Iterable[str]) -> bytes:
    encoded = [os.fsencode(word) for word in words]
    for word in encoded:
        if b"\0" in word:
            raise InputError(f"no option or argument can have a NUL, as {word!r} has")
    return b"".join([word + b"\0" for word in encoded])


def _new_buffer(size: int) -> memoryview:
    """A large buffer is a mapping, since malloc may keep its memory long after it is freed."""
    if size < _SMALLEST_MAPPED_BYTES:
        return memoryview(bytearray(size))
    return memoryview(mmap.mmap(-1, size, access=mmap.ACCESS_COPY))


def _close(handle: int, process: int) -> None:
    # A fork must not stop its parent's private instance, and lacks the library's threads.
    if os.getpid() == process:
        _library().rota_close(handle)


class Connection:
    """One connection to an instance. Only one thread at a time may use it."""

    def __init__(self, like: Connection | None = None) -> None:
        self._handle: int = _library().rota_open(like._handle if like else None)
        self._reply = (_Bytes * 2)()
        # A thread may still be inside the library at exit. The system then frees everything.
        self.close = weakref.finalize(self, _close, self._handle, os.getpid())
        self.close.atexit = False

    def ask(
        self, operation: str, parts: Sequence[bytes] = (), /, **fields: Any
    ) -> tuple[dict[str, Any], memoryview]:
        """Asks one of the questions of operations.hpp. Other threads run meanwhile."""
        question = [json.dumps({"operation": operation, **fields}).encode(), *parts]
        starts = (ctypes.c_char_p * len(question))(*question)
        sizes = struct.pack(f"{len(question)}N", *map(len, question))
        text, data = self._reply
        _library().rota_ask(self._handle, starts, sizes, len(question), self._reply)
        answer = json.loads(ctypes.string_at(text.data, text.size))
        content = _new_buffer(data.size)
        if content:
            ctypes.memmove(ctypes.byref(ctypes.c_char.from_buffer(content)), data.data, data.size)
            _library().rota_forget_answer(self._handle)
        if "error" in answer:
            raise (InputError if answer["is_bad_input"] else Error)(answer["error"])
        return answer, content


def in_background(work: Callable[[], object]) -> threading.Thread | None:
    """Does the work on a thread of its own, or at once if Python is exiting and starts no more."""
    thread = threading.Thread(target=work, name="rota", daemon=True)
    try:
        thread.start()
    except RuntimeError:
        work()
        return None
    return thread


def interruptibly(work: Callable[[], T]) -> T:
    """Does work that may block inside the library, where Ctrl-C would not reach the main thread."""
    if threading.current_thread() is not threading.main_thread():
        return work()
    results: list[T] = []
    errors: list[BaseException] = []

    def run() -> None:
        try:
            results.append(work())
        except BaseException as error:
            errors.append(error)

    if thread := in_background(run):
        thread.join()
    if errors:
        raise errors.pop()
    return results[0]


class Instance:
    """Leads to one instance, from any number of threads. A private one lives as long as this."""

    def __init__(self, place: Sequence[str], may_start: bool) -> None:
        self._first = Connection()
        answer, words = interruptibly(
            lambda: self._first.ask(
                "locate_instance", [join_words(["status", *place])], may_start=may_start
            )
        )
        self.is_private: bool = answer["is_private"]
        self.dir, self.access, self.at = (
            os.fsdecode(word) or None for word in bytes(words).split(b"\0")[:3]
        )
        self.place = self.dir, self.access, self.at
        self._idle: list[Connection] = []
        self._process = os.getpid()

    def settle(self) -> None:
        """From now on, questions wait for this very instance, however long it is away."""
        interruptibly(lambda: self._first.ask("settle_on_instance"))

    def is_same_as(self, other: Instance) -> bool:
        """A folder, an access file and a path in a tree may all lead to one instance."""
        return self.place == other.place or self._host_and_folder == other._host_and_folder

    @functools.cached_property
    def _host_and_folder(self) -> tuple[str, str]:
        words = ["status", "--json", *place_words(*self.place)]
        status = json.loads(bytes(self.ask("run_command", [join_words(words)])[1]))
        return status["host"], status["dir"]

    def close_idle_connections(self) -> None:
        self._idle = []

    def connect(self) -> Connection:
        return Connection(self._first)

    def ask(
        self, operation: str, parts: Sequence[bytes] = (), /, **fields: Any
    ) -> tuple[dict[str, Any], memoryview]:
        return interruptibly(lambda: self._ask_on_idle_connection(operation, parts, fields))

    def _ask_on_idle_connection(
        self, operation: str, parts: Sequence[bytes], fields: dict[str, Any]
    ) -> tuple[dict[str, Any], memoryview]:
        if self._process != os.getpid():
            self._idle, self._process = [], os.getpid()
        try:
            connection = self._idle.pop()
        except IndexError:
            connection = self.connect()
        # A connection that has failed is dropped, so the next question dials anew.
        answer = connection.ask(operation, parts, **fields)
        self._idle.append(connection)
        return answer
