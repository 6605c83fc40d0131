"""Turns the outcome of a call into its value or its exception."""

from __future__ import annotations

import linecache
import pickle
import re
from typing import Any, Callable

from rota import _payload
from rota._native import Instance
from rota._submissions import Outcome
from rota.errors import Error, RemoteError, RemoteTraceback, TaskFailed


def value_of(outcome: Outcome, instance: Instance | None) -> Any:
    """Returns what a call has left. Stored values come from the instance."""
    if not outcome.stored:
        return pickle.loads(outcome.data)
    fetched: dict[int, memoryview] = {}

    def read(number: int, offset: int, length: int) -> memoryview:
        assert instance is not None
        if number not in fetched:
            fetched[number] = instance.ask("read_value", value=outcome.stored[number])[1]
        return fetched[number][offset : offset + length]

    return _payload.load(_payload.Readable(outcome.data, read))[0]


def error_of(
    outcome: Outcome, instance: Instance, id: str, on_broken: Callable[[BaseException], None]
) -> BaseException:
    """Returns the exception of a call that has no result. `on_broken` gets an initializer's too."""
    if outcome.data:
        raised = _payload.Raised(*value_of(outcome, instance))
        error = _exception_of(raised, id, outcome.is_picked_up)
        if raised.is_from_initializer:
            on_broken(error)
        return error
    failure = outcome.failure
    if failure is None:
        return Error(f"the result of {id} is gone: its job has been purged")
    if outcome.has_completed:
        return Error(f"{id} has no result: it was given to an emulated worker, which runs nothing")
    text = failure["text"]
    if failure["reason"] in ("exit-code", "signal") and not instance.is_private:
        text += f" (`rota logs --stderr {id}` may say more)"
    if failure["reason"] == "time-limit":
        text += " (the start of a new interpreter counts too, with its imports and initializer)"
    return TaskFailed(text, id, failure["state"], failure["reason"], failure["exit_code"])


def _with_source_lines(traceback: str) -> str:
    """Adds the lines that the worker could not read, such as those of a notebook."""

    def add_line(frame: re.Match[str]) -> str:
        line = linecache.getline(frame[1], int(frame[2])).strip()
        return f"{frame[0]}    {line}\n" if line else frame[0]

    return re.sub(r'  File "(.*)", line (\d+), in .*\n(?!    )', add_line, traceback)


def _exception_of(raised: _payload.Raised, id: str, is_picked_up: bool) -> BaseException:
    error: BaseException = RemoteError(raised.summary)
    if raised.exception is not None:
        try:
            error = pickle.loads(raised.exception)
        except Exception as problem:
            error = RemoteError(f"{raised.summary} (it cannot be unpickled here: {problem})")
    traceback = raised.traceback if is_picked_up else _with_source_lines(raised.traceback)
    error.__cause__ = RemoteTraceback(f"in task {id}:\n{traceback.rstrip()}")
    if not raised.is_from_initializer:
        return error
    # Importing this takes long, so only an executor that needs it does.
    from concurrent.futures.process import BrokenProcessPool

    broken = BrokenProcessPool(f"the initializer has failed: {raised.summary}")
    broken.__cause__ = error
    return broken
