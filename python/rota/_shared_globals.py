"""Lets calls see the globals that an initializer has set in `__main__` or a notebook.

cloudpickle gives each function that it rebuilds globals of its own, with the submitter's values.
An executor that has an initializer rebuilds its functions through this module instead.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from types import CodeType, FunctionType
from typing import Any, Callable

_namespaces: dict[str | None, dict[str, Any]] = {}
_initialised_names: dict[str | None, frozenset[str]] = {}
_is_initialising = False


@contextlib.contextmanager
def initialising() -> Iterator[None]:
    """The globals of the functions that are loaded within this block stay for all later calls."""
    global _is_initialising
    _is_initialising = True
    try:
        yield
    finally:
        _is_initialising = False
    _initialised_names.update({name: frozenset(names) for name, names in _namespaces.items()})


def is_in_use() -> bool:
    return bool(_namespaces)


def make_function(
    make: Callable[..., FunctionType], code: CodeType, namespace: dict[str, Any], *rest: Any
) -> FunctionType:
    module = namespace.get("__name__")
    if _is_initialising:
        _namespaces.setdefault(module, namespace)
    return make(code, _namespaces.get(module, namespace), *rest)


def restore_function(set_state: Callable[..., None], function: FunctionType, state: Any) -> None:
    namespace = function.__globals__
    names = _initialised_names.get(namespace.get("__name__"), ())
    kept = {name: namespace[name] for name in names if name in namespace}
    set_state(function, state)
    namespace.update(kept)
