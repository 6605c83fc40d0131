"""The results of a `map`, which is one array and has no future for each call."""

from __future__ import annotations

import concurrent.futures
import threading
import time
from collections.abc import Generator
from typing import Any

from rota import _outcomes
from rota._session import Session
from rota._submissions import Outcome, Submission
from rota.errors import Error, TaskFailed


def _is_from_fail_fast(error: BaseException) -> bool:
    return isinstance(error, TaskFailed) and error.reason == "fail-fast"


class MapResults:
    """Keeps each outcome, still pickled, until the iterator has reached it."""

    def __init__(self, session: Session, job: Submission) -> None:
        self._session = session
        self._instance = session.instance
        self._job = job
        self._lock = threading.Lock()
        self._changed = threading.Condition(self._lock)
        self._outcomes: dict[int, Outcome | BaseException] = {}
        self._has_ended = bytearray(job.array)
        self._left = job.array
        self._wanted = 0
        self._error: BaseException | None = None
        self._first_failure: BaseException | None = None
        self._is_cancelling = False
        job.receiver = self

    def iterate(self, timeout: float | None) -> Generator[Any, None, None]:
        return self._in_order(None if timeout is None else time.monotonic() + timeout)

    def _in_order(self, deadline: float | None) -> Generator[Any, None, None]:
        try:
            for position in range(self._job.array):
                outcome = self._outcomes.pop(position, None)
                if outcome is None:
                    outcome = self._await(position, deadline)
                if isinstance(outcome, BaseException):
                    raise self._cause_of(outcome)
                yield _outcomes.value_of(outcome, self._instance)
        finally:
            # As with any executor, an iterator that ends early cancels the calls that wait.
            if self._left > 0 and not self._session.detach:
                self._session.cancel_soon([self._job])

    def _cause_of(self, error: BaseException) -> BaseException:
        """Returns the error of the call for which `fail_fast` has cancelled this one."""
        if not _is_from_fail_fast(error):
            return error
        with self._session.cancelling_on_interrupt(), self._lock:
            self._changed.wait_for(
                lambda: self._first_failure is not None or self._error or not self._left
            )
        return error if self._first_failure is None else self._first_failure

    def _await(self, position: int, deadline: float | None) -> Outcome | BaseException:
        with self._session.cancelling_on_interrupt(), self._lock:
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
        kept = outcome if outcome.has_result else self._error_of(position, outcome)
        with self._lock:
            self._outcomes[position] = kept
            self._left -= 1
            is_failure = isinstance(kept, BaseException)
            if isinstance(kept, BaseException) and self._first_failure is None:
                self._first_failure = None if _is_from_fail_fast(kept) else kept
            if position == self._wanted or is_failure or self._left == 0:
                self._changed.notify_all()
        return self._left == 0

    def _error_of(self, position: int, outcome: Outcome) -> BaseException:
        if self._is_cancelling and outcome.was_cancelled:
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
        with self._lock:
            self._error = self._error or error
            self._changed.notify_all()

    def _note_cancelling(self) -> None:
        self._is_cancelling = True

    def _note_withdrawn(self) -> None:
        self._fail(concurrent.futures.CancelledError())
