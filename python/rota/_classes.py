"""Decides which definition a class of `__main__` or a notebook has, wherever it arrives.

Such a class travels by value, in calls and in results. cloudpickle makes one class for all the
pickles of one original, and lets each pickle overwrite it. These rules apply instead:

- A call's own pickle defines its classes in full, apart from what an initializer has pinned.
- A result never changes a class that its reader has as its own.
- A class from another run of a script stands for the reader's class of the same name.

Journals keep pickles that name the `make_` and `restore_` functions, so those must keep their
names and parameters.
"""

from __future__ import annotations

import os
import sys
import weakref
from typing import Any, Callable, Optional, TypeVar

from rota import _shared_globals

T = TypeVar("T")
Origin = Optional[tuple[bytes, str]]
"""The run of a script that has defined a class, and its name there. A local class has none."""

this_run = os.urandom(8)
"""This id tells one run of a script from another. An interpreter takes its submitter's id."""
_origins: weakref.WeakKeyDictionary[type, Origin] = weakref.WeakKeyDictionary()
_skeleton_names: weakref.WeakKeyDictionary[type, frozenset[str]] = weakref.WeakKeyDictionary()
"""These attributes come with the making of a class, and are in none of its pickles."""
_own: weakref.WeakSet[type] = weakref.WeakSet()
"""This process has sent these classes, or the current call has brought them."""
_of_call: dict[str, type] = {}
"""The current call or its inputs have brought these classes of this run. The key is the name."""
_of_other_runs: set[tuple[bytes, str]] | None = None
"""The inputs have classes of other runs with these origins. The set exists only while they load."""


def _begin_new_run() -> None:
    global this_run
    this_run = os.urandom(8)


os.register_at_fork(after_in_child=_begin_new_run)


def _find_in_main(name: str) -> type | None:
    outermost, *inner = name.split(".")
    found = vars(sys.modules["__main__"]).get(outermost)
    for part in inner:
        found = getattr(found, part, None)
    return found if isinstance(found, type) and found.__module__ == "__main__" else None


def _origin_of(kind: type) -> Origin:
    if _origins.get(kind) is None and _find_in_main(kind.__qualname__) is kind:
        _origins[kind] = this_run, kind.__qualname__
    return _origins.get(kind)


def _find_named(name: str) -> type | None:
    """Returns the class that the name means to whoever is loading a result."""
    of_initializer = (kind for kind in _shared_globals.classes if _has_name(kind, name))
    candidates = (_of_call.get(name), *of_initializer, _find_in_main(name))
    return next((kind for kind in candidates if kind is not None), None)


def _has_name(kind: type, name: str) -> bool:
    origin = _origins.get(kind)
    return origin is not None and origin[1] == name


def reduce_class(kind: type, reduced: tuple[Any, ...], is_in_call: bool) -> tuple[Any, ...]:
    """Changes cloudpickle's reduction, so that the class is rebuilt by this module."""
    make, arguments, state, _, _, set_state = reduced
    origin = _origin_of(kind)
    making = origin, make, *arguments
    if is_in_call:
        _own.add(kind)
        return make_sent, making, (set_state, state), None, None, restore_sent
    for name in _shared_globals.pinned_of(kind):
        state[0].pop(name, None)
    return make_returned, making, (origin, set_state, state), None, None, restore_returned


def _make(origin: Origin, make: Callable[..., type], arguments: tuple[Any, ...]) -> type:
    kind = make(*arguments)
    _origins[kind] = origin
    _skeleton_names.setdefault(kind, frozenset(vars(kind)))
    return kind


def make_sent(origin: Origin, make: Callable[..., type], *arguments: Any) -> type:
    kind = _make(origin, make, arguments)
    _own.add(kind)
    _shared_globals.note_class(kind)
    if origin is not None:
        _of_call[origin[1]] = kind
    return kind


def make_returned(origin: Origin, make: Callable[..., type], *arguments: Any) -> type:
    if origin is None:
        return _make(origin, make, arguments)
    run, name = origin
    if run == this_run:
        kind = _make(origin, make, arguments)
        if _of_other_runs is not None:
            _of_call.setdefault(name, kind)
        return kind
    namesake = _find_named(name)
    if namesake is not None and _origin_of(namesake) != origin:
        return namesake
    if _of_other_runs is not None:
        _of_other_runs.add(origin)
    return _make(origin, make, arguments)


def restore_sent(kind: type, content: Any) -> None:
    set_state, state = content
    pinned = _shared_globals.pinned_of(kind)
    for name in pinned:
        state[0].pop(name, None)
    # An earlier call has added these, or the submitter has deleted them.
    for name in vars(kind).keys() - _skeleton_names[kind] - pinned - state[0].keys():
        if not name.startswith("__"):
            delattr(kind, name)
    set_state(kind, state)


def restore_returned(kind: type, content: Any) -> None:
    origin, set_state, state = content
    # The reader's own class keeps its methods, since copies would not see their module's globals.
    if kind in _own or kind in _shared_globals.classes or _origins.get(kind) != origin:
        return
    if _of_other_runs is None:
        set_state(kind, state)
    else:
        restore_sent(kind, (set_state, state))


def begin_call() -> None:
    """Forgets which classes the last call of this interpreter had."""
    if _of_call or _own:
        _of_call.clear()
        _own.clear()


def load_with_inputs(load: Callable[[], T]) -> T:
    """Returns what `load` does, which loads a call's inputs and then the call that refers to them.

    Only the call's pickle tells which classes it has. So if an input has a namesake of one of them
    from another run, all is loaded a second time.
    """
    global _of_other_runs
    origins = _of_other_runs = set()
    try:
        loaded = load()
        if all(
            name not in _of_call or _origins[_of_call[name]] == (run, name) for run, name in origins
        ):
            return loaded
        del loaded
        return load()
    finally:
        _of_other_runs = None
