"""Turns the outcome of a call into its value or its exception."""

from __future__ import annotations

from typing import Any, Callable

from rota import _payload
from rota._jobs import Outcome
from rota._native import Instance
from rota.errors import Error, RemoteError, RemoteTraceback, TaskFailed


def was_cancelled(outcome: Outcome) -> bool:
    failure = None if outcome.data else outcome.rest
    return failure is not None and failure["state"] == "cancelled"


def value_of(outcome: Outcome, instance: Instance | None) -> Any:
    """Returns what a call has left. Stored values come from the instance."""
    if not outcome.rest:
        return _payload.load_bytes(outcome.data)
    fetched: dict[int, bytearray] = {}

    def read(number: int, offset: int, length: int) -> memoryview:
        assert instance is not None
        if number not in fetched:
            fetched[number] = instance.ask("read_value", value=outcome.rest[number])[1]
        return memoryview(fetched[number])[offset : offset + length]

    return _payload.load(_payload.Readable(outcome.data, read))[0]


def error_of(
    outcome: Outcome, instance: Instance, id: str, on_broken: Callable[[BaseException], None]
) -> BaseException:
    """Returns the exception of a call that has no result. `on_broken` gets an initializer's too."""
    if outcome.data:
        raised = _payload.Raised(*value_of(outcome, instance))
        error = _exception_of(raised, id)
        if raised.is_from_initializer:
            on_broken(error)
        return error
    failure = outcome.rest
    if failure is None:
        return Error(f"the result of {id} is gone: its job has been purged")
    if outcome.has_completed:
        return Error(f"{id} has no result: it was given to an emulated worker, which runs nothing")
    text = failure["text"]
    if failure["reason"] in ("exit-code", "signal"):
        text += f" (`rota logs --stderr {id}` may say more)"
    return TaskFailed(text, id, failure["state"], failure["reason"], failure["exit_code"])


def _exception_of(raised: _payload.Raised, id: str) -> BaseException:
    error: BaseException = RemoteError(raised.summary)
    if raised.exception is not None:
        try:
            error = _payload.load_bytes(raised.exception)
        except Exception as problem:
            error = RemoteError(f"{raised.summary} (it cannot be unpickled here: {problem})")
    error.__cause__ = RemoteTraceback(f"in task {id}:\n{raised.traceback.rstrip()}")
    if not raised.is_from_initializer:
        return error
    # Importing this takes long, so only an executor that needs it does.
    from concurrent.futures.process import BrokenProcessPool

    broken = BrokenProcessPool(f"the initializer has failed: {raised.summary}")
    broken.__cause__ = error
    return broken
