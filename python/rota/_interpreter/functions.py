"""Gives each call a fresh copy of its function, and does so quickly for a simple one."""

from __future__ import annotations

import sys
import types
from typing import Any, Callable

_CONSTANT_TYPES = (int, float, complex, bool, str, bytes, type(None), types.ModuleType)


def _is_shared_anyway(value: Any) -> bool:
    """Says whether unpickling the value again would give nothing that a call could tell apart."""
    if type(value) is tuple:
        return all(map(_is_shared_anyway, value))
    if isinstance(value, types.ModuleType):
        return sys.modules.get(value.__name__) is value
    if type(value) in _CONSTANT_TYPES:
        return True
    if not isinstance(value, (type, types.FunctionType, types.BuiltinFunctionType)):
        return False
    module = sys.modules.get(value.__module__)
    return getattr(module, value.__name__, None) is value


def copier_of(function: Any) -> Callable[[], Any] | None:
    """Returns what makes copies of a function that has not been called yet, if it is simple.

    Unpickling a function by value takes longer than all the rest of an empty call. A copy has its
    own globals and cells, so no call can tell it from an unpickled one.
    """
    if _is_shared_anyway(function):
        return lambda: function
    if type(function) is not types.FunctionType or function.__kwdefaults__:
        return None
    namespace = dict(function.__globals__)
    try:
        contents = tuple(cell.cell_contents for cell in function.__closure__ or ())
    except ValueError:  # A cell is empty.
        return None
    own = tuple(value for name, value in namespace.items() if name != "__builtins__")
    code, name, defaults = function.__code__, function.__name__, function.__defaults__
    if not _is_shared_anyway((own, contents, defaults)):
        return None
    return lambda: types.FunctionType(
        code, namespace.copy(), name, defaults, tuple(map(types.CellType, contents))
    )
