"""An interpreter's end of the socket to its keeper. keeper/interpreter_link.cpp is the other end.

This module and `__main__` must run on any Python 3, so that a wrong version can say that it is.
"""

import os
import struct
from typing import List, Optional, Sequence

_DESCRIPTOR = 3
_FIGURES = struct.Struct("4q")


class Link:
    def __init__(self) -> None:
        # Unlike the original, the copy is not inherited by the programs that a call starts.
        self._descriptor = os.dup(_DESCRIPTOR)
        os.close(_DESCRIPTOR)
        self._file = os.fdopen(self._descriptor, "rb")

    def receive(self) -> Optional[List[bytes]]:
        """Returns the parts of the next call, or None once the keeper has closed the link."""
        read = self._file.read
        try:
            head = read(4)
        except ConnectionError:
            return None
        if len(head) < 4:
            return None
        (count,) = struct.unpack("I", head)
        return [read(length) for length in struct.unpack("%dI" % count, read(4 * count))]

    def reply(
        self, figures: Sequence[int], message: str, value: bytes = b"", files: bytes = b""
    ) -> None:
        """`figures` has the members of `ReplyFigures`, and `files` has paths that end in NULs."""
        text = message.encode(errors="replace")
        head = struct.pack("5I", 4, _FIGURES.size, len(text), len(value), len(files))
        rest = b"".join((head, _FIGURES.pack(*figures), text, value, files))
        while rest:
            rest = rest[os.write(self._descriptor, rest) :]
