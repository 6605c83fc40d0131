"""Keeps one call from changing the process for the next."""

from __future__ import annotations

import contextlib
import ctypes
import glob
import io
import os
import resource
import sys

_libc = ctypes.PyDLL(None)
_LONGEST_VARIABLE = 128


class Variables:
    """Sets the variables that differ from call to call, and undoes what a call has set.

    The C library keeps every value that `setenv` was ever given, which a million calls would feel.
    So each of these variables has one buffer, which `putenv` shares with the C library.
    """

    def __init__(self) -> None:
        # `os.environ` keeps its copy here. Going through it would call `setenv`.
        self._copy: dict[bytes, bytes] = vars(os.environ)["_data"]
        self._buffers: dict[bytes, ctypes.Array[ctypes.c_char]] = {}
        self._current: set[bytes] = set()
        self._saved: dict[bytes, bytes] = {}

    def begin_call(self, words: bytes) -> None:
        names = set()
        for variable in words.split(b"\0")[:-1]:
            name, _, value = variable.partition(b"=")
            names.add(name)
            if name not in self._buffers:
                self._buffers[name] = ctypes.create_string_buffer(_LONGEST_VARIABLE)
            self._buffers[name].value = variable
            self._copy[name] = value
            if name not in self._current:
                _libc.putenv(self._buffers[name])
        for name in self._current - names:
            os.environb.pop(name, None)
        self._current = names

    def save(self) -> None:
        self._saved = self._copy.copy()

    def restore(self) -> None:
        if self._copy == self._saved:
            return
        for name in self._copy.keys() - self._saved.keys():
            del os.environb[name]
        for name, value in self._saved.items():
            if self._copy.get(name) != value:
                os.environb[name] = value
        self._current = set()  # Their buffers may have been replaced.
        for name in self._buffers:
            os.environb.pop(name, None)


def _children() -> set[str]:
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return set()
    children = set()
    for path in glob.glob("/proc/self/task/*/children"):
        with contextlib.suppress(OSError), open(path, encoding="ascii") as file:
            children.update(file.read().split())
    return children or {"unknown"}


class Process:
    """Remembers the state that each call finds, and goes back to it."""

    def __init__(self) -> None:
        self.variables = Variables()
        self.keep_initialised_state()
        if isinstance(sys.stdout, io.TextIOWrapper):
            # A call's output can be followed while it runs, and outlives a crash.
            sys.stdout.reconfigure(line_buffering=True)

    def keep_initialised_state(self) -> None:
        self._folder = os.getcwd()
        self._own_children = _children()
        self._streams = sys.stdin, sys.stdout, sys.stderr
        self._umask = os.umask(0o077)
        os.umask(self._umask)

    def end_call(self) -> bool:
        """Returns whether the process is fit for another call."""
        is_fit = True
        for stream in (sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__):
            try:
                if stream is not None:
                    stream.flush()
            except Exception:
                is_fit = False
        _libc.fflush(None)
        sys.stdin, sys.stdout, sys.stderr = self._streams
        os.umask(self._umask)
        self.variables.restore()
        try:
            os.chdir(self._folder)
        except OSError:
            return False
        # The keeper ends what a call has left running, together with its interpreter.
        return is_fit and _children() <= self._own_children


def usage() -> tuple[int, int]:
    """Returns the microseconds of CPU time so far, and the most bytes that were resident."""
    own = resource.getrusage(resource.RUSAGE_SELF)
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = own.ru_utime + own.ru_stime + children.ru_utime + children.ru_stime
    return int(seconds * 1e6), own.ru_maxrss * 1024
