"""Turns keyword arguments into the command line's long options, which the library then checks."""

from __future__ import annotations

import datetime
import os
from collections.abc import Iterable, Mapping
from typing import Any, Union

from rota.errors import InputError

PathLike = Union[str, "os.PathLike[str]"]

_LIST_TYPES = (list, tuple, set, frozenset)


def flatten_lists(values: Iterable[Any]) -> list[Any]:
    """Returns the values, with the items of each list in place of that list."""
    return [
        one for value in values for one in (value if isinstance(value, _LIST_TYPES) else [value])
    ]


def text_of(value: Any) -> str:
    """Returns the text of an option's value, an argument or an id."""
    if isinstance(value, (str, bytes, os.PathLike)):
        return os.fsdecode(value)
    if isinstance(value, datetime.timedelta):
        return f"{value.total_seconds():f}s"
    if isinstance(value, range):
        if not value or value.step < 0:
            raise InputError(f"{value} must count upwards, and have at least one index")
        return f"{value[0]}-{value[-1]}:{value.step}"
    # A job and a future stand for their ids.
    return str(getattr(value, "id", value))


def _grid_values(values: Any) -> str:
    """Returns the values of one `--param` as a line of CSV. A text is such a line already."""
    if isinstance(values, (str, bytes)) or not isinstance(values, Iterable):
        return text_of(values)
    return ",".join('"' + text_of(one).replace('"', '""') + '"' for one in values)


def option_words(options: Mapping[str, Any]) -> list[str]:
    words = []
    for keyword, value in options.items():
        # `with_` is the spelling of `--with`, which is one of Python's own words.
        option = "--" + keyword.rstrip("_").replace("_", "-")
        if keyword == "help":
            raise InputError("help is no keyword: `rota COMMAND --help` lists the options")
        if value is True:
            words.append(option)
        elif isinstance(value, Mapping):
            write = _grid_values if option == "--param" else text_of
            words += [
                f"{option}={key}={write(one)}" for key, one in value.items() if one is not None
            ]
        elif isinstance(value, _LIST_TYPES):
            words += [f"{option}={text_of(one)}" for one in value]
        elif value is not None and value is not False:
            words.append(f"{option}={text_of(value)}")
    return words


def place_words(dir: PathLike | None, access: PathLike | None, at: str | None) -> list[str]:
    return option_words({"dir": dir, "access": access, "at": at})
