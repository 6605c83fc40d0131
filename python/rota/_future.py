"""The future of one call."""

from __future__ import annotations

import concurrent.futures
import contextlib
import sys
import threading
from typing import Any, NoReturn, TypeVar

from rota import _outcomes
from rota._ids import HasId
from rota._native import Instance
from rota._session import Session
from rota._submissions import Outcome, Submission
from rota.errors import TaskFailed

T = TypeVar("T")


def _is_in_event_loop() -> bool:
    asyncio = sys.modules.get("asyncio")
    return asyncio is not None and asyncio._get_running_loop() is not None


class _Stored:
    """A large result, which stays with the instance until somebody asks for it."""

    def __init__(self, outcome: Outcome, instance: Instance) -> None:
        self._lock = threading.Lock()
        self._source: tuple[Outcome, Instance] | None = outcome, instance
        self._value: Any = None

    def get(self) -> Any:
        with self._lock:
            if self._source is not None:
                self._value = _outcomes.value_of(*self._source)
                self._source = None
        return self._value


class Future(concurrent.futures.Future[T], HasId):
    """The future of one call. Passed as an argument of another call, it stands for its result."""

    def __init__(self, session: Session, job: Submission) -> None:
        super().__init__()
        self._session = session
        self._job = job
        self._is_cancelling = False
        self._has_told_waiters = False
        self._input_futures: tuple[Future[Any], ...] = ()
        job.receiver = self

    @property
    def id(self) -> str:
        """The id of the call's task. Asking for it waits until the call is durable."""
        self._session.await_durable(self._job)
        if self._job.id is None and self._job.error is not None:
            raise self._job.error
        return self._job.id_text()

    def result(self, timeout: float | None = None) -> T:
        if not self.done():
            self._await(timeout)
        value: Any = super().result(0)
        if type(value) is _Stored:
            value = value.get()
        return value  # type: ignore[no-any-return]

    def exception(self, timeout: float | None = None) -> BaseException | None:
        if not self.done():
            self._await(timeout)
        error = super().exception(0)
        if error is None and _is_in_event_loop():
            # asyncio asks this first, and would never end its own future if `result` then raised.
            try:
                self.result()
            except Exception as failure:
                return failure
        return error

    def running(self) -> bool:
        """Asks the instance whether the call is running."""
        return not self.done() and self._session.is_running(self._job)

    def cancel(self, force: bool = False) -> bool:
        """Cancels the call unless it has started. With `force`, it stops a running call too."""
        if self.done():
            return self.cancelled()
        if self._session.cancel([self._job], force) > 0:
            self._note_withdrawn()
        self._is_cancelling = False
        return self.cancelled()

    def __reduce__(self) -> NoReturn:
        raise TypeError("a future can be an argument of a call and nothing else: use its id")

    def __repr__(self) -> str:
        state = "cancelled" if self.cancelled() else "done" if self.done() else "not done"
        name = "" if self._job.id is None else f" {self._job.id_text()}"
        return f"<rota.Future{name}: {state}>"

    def _issuer(self) -> Session:
        return self._session

    def _get_snapshot(self) -> tuple[bool, bool, Any, BaseException | None]:
        """From Python 3.14 on, asyncio calls this in place of `result`."""
        if not self.done() or self.cancelled():
            return self.done(), self.cancelled(), None, None
        try:
            return True, False, self.result(), None
        except BaseException as error:
            return True, False, None, error

    def _await(self, timeout: float | None) -> None:
        # This returns a call's own KeyboardInterrupt, so only a real Ctrl-C is raised here.
        try:
            super().exception(timeout)
        except KeyboardInterrupt:
            self._session.on_interrupt()
            raise

    def _deliver(self, position: int, outcome: Outcome) -> bool:
        if position != (self._job.position or 0):
            return False
        if self._job.scope is None:
            outcome = outcome._replace(is_picked_up=True)
        if self._is_cancelling and outcome.was_cancelled:
            self._note_withdrawn()
            return True
        try:
            instance = self._session.instance
            if not outcome.has_result:
                self._fail(self._error_of(outcome, instance))
                return True
            value: Any = (
                _Stored(outcome, instance) if outcome.stored else _outcomes.value_of(outcome, None)
            )
        except Exception as error:
            self._fail(error)
            return True
        self._input_futures = ()
        with contextlib.suppress(concurrent.futures.InvalidStateError):
            self.set_result(value)
        return True

    def _error_of(self, outcome: Outcome, instance: Instance) -> BaseException:
        error = _outcomes.error_of(outcome, instance, self._job.id_text(), self._on_broken)
        if isinstance(error, TaskFailed) and error.reason == "dependency":
            ended = (one for one in self._input_futures if one.done() and not one.cancelled())
            cause = next((e for one in ended if (e := one.exception()) is not None), None)
            # A long chain of calls names the exception at its start, and not each of its links.
            is_link = isinstance(cause, TaskFailed) and cause.reason == "dependency"
            error.__cause__ = cause.__cause__ if cause is not None and is_link else cause
        return error

    def _on_broken(self, error: BaseException) -> None:
        if self._job.scope is not None:
            self._session.on_initializer_failed(error)

    def _fail(self, error: BaseException) -> None:
        self._input_futures = ()
        with contextlib.suppress(concurrent.futures.InvalidStateError):
            self.set_exception(error)

    def _note_cancelling(self) -> None:
        self._is_cancelling = True

    def _note_withdrawn(self) -> None:
        self._input_futures = ()
        if not super().cancel():
            return
        with self._condition:
            if not self._has_told_waiters:
                self._has_told_waiters = True
                self.set_running_or_notify_cancel()
