"""Lets calls see what an initializer has set in `__main__` or a notebook.

cloudpickle gives each function that it rebuilds globals of its own, and resets each class, with the
submitter's values. An executor that has an initializer rebuilds both through this module instead.
Whatever the initializer has changed is then *pinned*, and all else still follows the submitter.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping
from types import CodeType, FunctionType, ModuleType
from typing import Any, Callable

import cloudpickle

_namespaces: dict[str | None, dict[str, Any]] = {}
_classes: list[type] = []
_pinned: dict[str | type | None, set[str]] = {}
"""The key is the name of a module, or a class."""
_is_loading_initializer = False


@contextlib.contextmanager
def loading_initializer() -> Iterator[None]:
    """The globals and classes that are loaded within this block stay for all later calls."""
    global _is_loading_initializer
    _is_loading_initializer = True
    try:
        yield
    finally:
        _is_loading_initializer = False


def _content_of(value: Any) -> object:
    """Returns something that differs once the value has been changed in place."""
    if isinstance(value, (type, ModuleType, staticmethod, classmethod, property)):
        return None
    try:
        return cloudpickle.dumps(vars(value) if isinstance(value, FunctionType) else value)
    except Exception:
        return object()


@contextlib.contextmanager
def running_initializer() -> Iterator[None]:
    """Pins the names that this block sets, and those whose values it changes."""
    places: dict[str | type | None, Mapping[str, Any]] = {kind: vars(kind) for kind in _classes}
    places.update(_namespaces.items())
    before = {
        (place, name): (value, _content_of(value))
        for place, names in places.items()
        for name, value in names.items()
        if not name.startswith("__")
    }
    yield
    for place, names in places.items():
        for name, value in names.items():
            old = before.get((place, name))
            if name.startswith("__"):
                continue
            if old is None or old[0] is not value or old[1] != _content_of(value):
                _pinned.setdefault(place, set()).add(name)


def is_in_use() -> bool:
    return bool(_namespaces)


def make_function(
    make: Callable[..., FunctionType], code: CodeType, namespace: dict[str, Any], *rest: Any
) -> FunctionType:
    module = namespace.get("__name__")
    if _is_loading_initializer:
        _namespaces.setdefault(module, namespace)
    return make(code, _namespaces.get(module, namespace), *rest)


def restore_function(set_state: Callable[..., None], function: FunctionType, state: Any) -> None:
    namespace = function.__globals__
    names = _pinned.get(namespace.get("__name__"), ())
    kept = {name: namespace[name] for name in names if name in namespace}
    set_state(function, state)
    namespace.update(kept)


def restore_class(set_state: Callable[..., None], kind: type, state: Any) -> None:
    if _is_loading_initializer:
        _classes.append(kind)
    kept = {name: vars(kind)[name] for name in _pinned.get(kind, ()) if name in vars(kind)}
    set_state(kind, state)
    for name, value in kept.items():
        setattr(kind, name, value)
