"""Reads the stored values of a call, and writes that of its result."""

from __future__ import annotations

import mmap
import os

from rota._payload import Place, Readable
from rota.errors import Error

# A mapping keeps a descriptor open, so only a large segment is worth one.
_SMALLEST_MAPPED_BYTES = 16 << 20
_ALIGNMENT = 64


def readable(data: bytes, paths: bytes) -> Readable:
    def read(number: int, offset: int, length: int) -> memoryview:
        with open(paths.split(b"\0")[number], "rb") as file:
            if length >= _SMALLEST_MAPPED_BYTES:
                # Calls share the file's pages, and one that writes to a page gets its own copy.
                mapping = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
                return memoryview(mapping)[offset : offset + length]
            content = bytearray(length)
            file.seek(offset)
            if file.readinto(content) != length:
                raise Error(f"something has cut short the file {os.fsdecode(file.name)}")
            return memoryview(content)

    return Readable(data, read)


class ResultFile:
    """Holds all the large segments of one result. The worker takes the file from here."""

    def __init__(self, folder: bytes) -> None:
        self._folder = folder
        self._size = 0

    def add(self, content: memoryview) -> Place:
        if not self._folder:
            raise Error("the result is large, and its worker's --workdir cannot be used")
        offset = -(-self._size // _ALIGNMENT) * _ALIGNMENT
        try:
            os.makedirs(self._folder, mode=0o700, exist_ok=True)
            with open(self._path(), "r+b" if self._size else "wb") as file:
                self._size = offset + len(content)
                file.seek(offset)
                file.write(content)
        except OSError as error:
            raise Error(f"cannot keep the result in its worker's --workdir: {error}") from None
        return 0, offset, len(content)

    def discard(self) -> None:
        if self._size:
            self._size = 0
            os.unlink(self._path())
            os.rmdir(self._folder)

    def paths(self) -> bytes:
        return self._path() + b"\0" if self._size else b""

    def _path(self) -> bytes:
        return self._folder + b"/value"
