"""The results of a `map`, which is one array and has no future for each call."""

from __future__ import annotations

import concurrent.futures
import threading
import time
from collections.abc import Generator
from typing import Any

from rota import _outcomes
from rota._jobs import Job, Outcome
from rota._session import Session
from rota.errors import Error


class MapResults:
    """Keeps each outcome, still pickled, until the iterator has reached it."""

    def __init__(self, session: Session, job: Job) -> None:
        self._session = session
        self._instance = session.instance
        self._job = job
        self._changed = threading.Condition(threading.Lock())
        self._outcomes: dict[int, Outcome | BaseException] = {}
        self._has_ended = bytearray(job.array)
        self._left = job.array
        self._wanted = 0
        self._error: BaseException | None = None
        self._is_cancelling = False
        job.receiver = self

    def iterate(self, timeout: float | None) -> Generator[Any, None, None]:
        return self._in_order(None if timeout is None else time.monotonic() + timeout)

    def _in_order(self, deadline: float | None) -> Generator[Any, None, None]:
        try:
            for position in range(self._job.array):
                outcome = self._outcomes.pop(position, None) or self._await(position, deadline)
                if isinstance(outcome, BaseException):
                    raise outcome
                yield _outcomes.value_of(outcome, self._instance)
        finally:
            # As with any executor, an iterator that ends early cancels the calls that wait.
            if self._left > 0 and not self._session.detach:
                self._session.cancel_soon([self._job])

    def _await(self, position: int, deadline: float | None) -> Outcome | BaseException:
        with self._session.cancelling_on_interrupt(), self._changed:
            self._wanted = position
            if not self._changed.wait_for(
                lambda: position in self._outcomes or self._error is not None,
                None if deadline is None else deadline - time.monotonic(),
            ):
                raise concurrent.futures.TimeoutError
            return self._outcomes.pop(position, self._error or Error())

    def _deliver(self, position: int, outcome: Outcome) -> bool:
        if self._has_ended[position]:
            return False
        self._has_ended[position] = True
        is_value = outcome.has_completed and outcome.data
        kept = outcome if is_value else self._error_of(position, outcome)
        with self._changed:
            self._outcomes[position] = kept
            self._left -= 1
            if position == self._wanted:
                self._changed.notify_all()
        return self._left == 0

    def _error_of(self, position: int, outcome: Outcome) -> BaseException:
        if self._is_cancelling and _outcomes.was_cancelled(outcome):
            return concurrent.futures.CancelledError()
        try:
            return _outcomes.error_of(
                outcome,
                self._instance,
                self._job.id_text(position),
                self._session.on_initializer_failed,
            )
        except Exception as error:
            return error

    def _fail(self, error: BaseException) -> None:
        with self._changed:
            self._error = self._error or error
            self._changed.notify_all()

    def _note_cancelling(self) -> None:
        self._is_cancelling = True

    def _note_withdrawn(self) -> None:
        self._fail(concurrent.futures.CancelledError())
