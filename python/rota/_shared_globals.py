"""Lets calls see what an initializer has set in `__main__` or a notebook.

cloudpickle gives each function that it rebuilds globals of its own, and resets each class, with the
submitter's values. An executor that has an initializer rebuilds functions through this module
instead, as `_classes` does classes. Whatever the initializer has changed is then *pinned*: no call
and no input overwrites it, and no class in a result carries it away. All else still follows the
submitter.

Journals keep pickles that name `make_function` and `restore_function`, so those must keep their
names and parameters.
"""

from __future__ import annotations

import contextlib
import weakref
from collections.abc import Iterator, Mapping, Set
from types import CodeType, FunctionType, ModuleType
from typing import Any, Callable

import cloudpickle

_namespaces: dict[str | None, dict[str, Any]] = {}
classes: set[type] = set()
"""The initializer's pickle has defined these classes."""
_pinned: dict[str | type | None, set[str]] = {}
"""The key is the name of a module, or a class."""
_received: weakref.WeakSet[FunctionType] = weakref.WeakSet()
"""These functions were unpickled here, unlike those that a call has made."""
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
    places: dict[str | type | None, Mapping[str, Any]] = {kind: vars(kind) for kind in classes}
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


def note_class(kind: type) -> None:
    if _is_loading_initializer:
        classes.add(kind)


def pinned_of(place: str | type | None) -> Set[str]:
    return _pinned.get(place, frozenset())


def reduce_sent_function(reduced: tuple[Any, ...], shares_globals: bool) -> tuple[Any, ...]:
    """Changes cloudpickle's reduction of a function, for an executor that has an initializer."""
    make, arguments, state, _, _, set_state = reduced
    if shares_globals:
        make, arguments = make_function, (make, *arguments)
    return make, arguments, (set_state, state), None, None, restore_function


def reduce_returned_function(
    function: FunctionType, reduced: tuple[Any, ...], helpers: set[FunctionType]
) -> tuple[Any, ...]:
    """Does the same for a function in a result. `helpers` gathers the functions that methods use.

    A reader usually has its own copy of a submitted class, so that class's methods and their
    helpers leave the pinned globals behind. Any other function needs them.
    """
    make, arguments, state, _, _, set_state = reduced
    is_method = "." in function.__qualname__.rpartition("<locals>.")[2]
    if function in _received and (is_method or function in helpers):
        used = state[1]["__globals__"]
        for name in pinned_of(function.__globals__.get("__name__")):
            used.pop(name, None)
        helpers.update(value for value in used.values() if isinstance(value, FunctionType))
    return make, arguments, (set_state, state), None, None, restore_function


def make_function(
    make: Callable[..., FunctionType], code: CodeType, namespace: dict[str, Any], *rest: Any
) -> FunctionType:
    module = namespace.get("__name__")
    if _is_loading_initializer:
        _namespaces.setdefault(module, namespace)
    return make(code, _namespaces.get(module, namespace), *rest)


def restore_function(function: FunctionType, content: Any) -> None:
    set_state, state = content
    module = function.__globals__.get("__name__")
    shared = _namespaces.get(module, {})
    kept = {name: shared[name] for name in pinned_of(module) if name in shared}
    set_state(function, state)
    function.__globals__.update(kept)
    if _namespaces:
        _received.add(function)
