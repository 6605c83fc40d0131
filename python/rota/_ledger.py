"""Knows the state of each of an executor's jobs. Its threads and its users meet only here."""

from __future__ import annotations

import collections
import itertools
import os
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError

from rota._submissions import Scope, State, Submission
from rota._values import Value

_MOST_JOBS_IN_A_BATCH = 2000
# `submit` blocks while the arguments that have yet to be sent take this much.
_MOST_UNSENT_BYTES = 512 << 20
# While at least so many calls end in a second, no more than so many jobs wait in the instance. Its
# memory then stays level, and it still has work for seconds.
_ENDS_OF_A_BUSY_SECOND = 100
_MOST_JOBS_AHEAD = 16384

WatchedCalls = tuple[int, int, int]
"""A job's id, and the range of its positions."""


class Ledger:
    """One lock guards every change of a job's state, and no method runs a user's code.

    The methods enter the lock itself and not its conditions. Those are written in Python, so Ctrl-C
    could leave them with the lock held.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._has_work = threading.Condition(self._lock)
        self._changed = threading.Condition(self._lock)
        self._open: dict[Submission, None] = {}
        self._unsent: collections.OrderedDict[Submission, None] = collections.OrderedDict()
        self._watched: dict[int, list[Submission]] = {}
        self._newly_watched: list[WatchedCalls] = []
        # These have been queued since nothing was last left to send.
        self._unsent_values: set[Value] = set()
        self._unsent_bytes = 0
        self._waiters = 0
        self._recent_ends = (0.0, 0)
        self._last_busy = 0.0
        self._is_closed = False
        self._has_sender = True
        self.wake_descriptor, self._wake = os.pipe2(os.O_CLOEXEC | os.O_NONBLOCK)
        """The first becomes readable when the collector should call `take_newly_watched`."""
        self._is_woken = False
        self.error: BaseException | None = None
        """Once this is set, the executor can neither send nor collect any more."""

    # An executor's users call these.

    def add(self, job: Submission, values: Sequence[Value]) -> None:
        """Queues a job, whose payloads have those stored values, or watches one that has an id."""
        with self._lock:
            if self._unsent_bytes > _MOST_UNSENT_BYTES:
                self._hurry_until(lambda: self._unsent_bytes <= _MOST_UNSENT_BYTES)
            if self.error is not None:
                raise self.error
            if self._is_closed:
                raise RuntimeError("cannot schedule new futures after shutdown")
            if job.id is not None:
                self._watch(job)
                return
            for value in values:
                if value.description is None and value not in self._unsent_values:
                    self._unsent_values.add(value)
                    self._unsent_bytes += len(value.content)
            if not self._unsent:
                self._has_work.notify()
            self._unsent[job] = self._open[job] = None

    def withdraw(self, jobs: Sequence[Submission]) -> list[Submission]:
        """Takes back those of the jobs that have not left yet. They must then be given up."""
        with self._lock:
            withdrawn = [job for job in jobs if job in self._unsent]
            for job in withdrawn:
                job.error = CancelledError()
                del self._unsent[job]
            self._has_work.notify()
            self._changed.notify_all()
        return withdrawn

    def await_sent(self, jobs: Sequence[Submission]) -> None:
        """Returns once each job has an id, or an error that says why it will have none."""
        with self._lock:
            for job in jobs:
                while job.id is None and job.error is None:
                    self._hurry_until(None)

    def await_over(self, jobs: Sequence[Submission]) -> None:
        with self._lock:
            for job in jobs:
                while job.state is not State.OVER:
                    self._changed.wait()

    def open_jobs(self, scope: Scope) -> list[Submission]:
        with self._lock:
            return [job for job in self._open if job.scope and scope in job.scope.lineage]

    def close(self) -> None:
        """Takes no more jobs. Both threads end once they have nothing left to do."""
        with self._lock:
            self._is_closed = True
            self._has_work.notify()

    def is_watching(self) -> bool:
        return bool(self._watched)

    # The sender calls these.

    def take_batch(self, patience: float | None) -> list[Submission] | None:
        """Waits that many seconds for the next jobs to send. Returns None if no more will come."""
        with self._lock:
            while not self._unsent or (self._is_far_ahead() and not self._waiters):
                if self._unsent:
                    self._has_work.wait(0.02)
                    continue
                self._unsent_values.clear()
                self._unsent_bytes = 0
                self._changed.notify_all()
                if self._is_closed:
                    self._has_sender = False
                    self._wake_collector()
                    return None
                if not self._has_work.wait(patience):
                    return []
            batch = list(itertools.islice(self._unsent, _MOST_JOBS_IN_A_BATCH))
            # A `map` may be large, so it ends its batch.
            batch = batch[: next((n for n, job in enumerate(batch, 1) if job.array), len(batch))]
            for job in batch:
                del self._unsent[job]
            return batch

    def note_durable(self, jobs: Sequence[Submission], first_id: int) -> None:
        with self._lock:
            for number, job in enumerate(jobs, first_id):
                job.id = number
                job.common, job.arguments, job.inputs = None, [], ()
                if self.error is None:
                    self._watch(job)
            self._changed.notify_all()

    def note_refused(self, jobs: Sequence[Submission], error: BaseException) -> None:
        """The jobs must then be given up."""
        with self._lock:
            for job in jobs:
                self._refuse(job, error)
            self._changed.notify_all()

    # The collector calls these.

    def take_newly_watched(self) -> list[WatchedCalls] | None:
        """Returns None once there will be nothing more to collect."""
        with self._lock:
            if self._is_woken:
                self._is_woken = False
                os.read(self.wake_descriptor, 1)
            if self.error is not None or not (self._has_sender or self._watched):
                return None
            calls, self._newly_watched = self._newly_watched, []
            return calls

    def watchers_of(self, id: int) -> tuple[Submission, ...]:
        return tuple(self._watched.get(id, ()))

    def count_ends(self, count: int) -> None:
        now = time.monotonic()
        since, ends = self._recent_ends
        self._recent_ends = (since, ends + count) if now < since + 1 else (now, count)
        if self._recent_ends[1] >= _ENDS_OF_A_BUSY_SECOND:
            self._last_busy = now

    def close_descriptors(self) -> None:
        with self._lock:
            self._is_woken = True
            os.close(self.wake_descriptor)
            os.close(self._wake)

    # Any thread calls these.

    def note_over(self, jobs: Sequence[Submission]) -> None:
        with self._lock:
            for job in jobs:
                if job.state is State.WATCHED and job.id is not None:
                    self._watched[job.id].remove(job)
                    if not self._watched[job.id]:
                        del self._watched[job.id]
                job.state, job.receiver = State.OVER, None
                self._open.pop(job, None)
            self._changed.notify_all()

    def note_broken(self, error: BaseException) -> list[Submission]:
        """Says that a thread cannot go on. Returns the open jobs, which must then be given up."""
        with self._lock:
            self.error = self.error or error
            self._is_closed = True
            self._unsent.clear()
            self._unsent_bytes = 0
            for job in self._open:
                if job.id is None:
                    self._refuse(job, error)
            self._wake_collector()
            self._has_work.notify()
            self._changed.notify_all()
            return list(self._open)

    def _hurry_until(self, condition: Callable[[], bool] | None) -> None:
        """Lets the sender run as far ahead as it can, until the condition holds or news comes."""
        self._waiters += 1
        try:
            self._has_work.notify()
            if condition is None:
                self._changed.wait()
            else:
                self._changed.wait_for(condition)
        finally:
            self._waiters -= 1

    def _is_far_ahead(self) -> bool:
        return len(self._watched) >= _MOST_JOBS_AHEAD and time.monotonic() < self._last_busy + 1

    def _watch(self, job: Submission) -> None:
        assert job.id is not None
        first = job.position or 0
        job.state, self._open[job] = State.WATCHED, None
        self._watched.setdefault(job.id, []).append(job)
        self._newly_watched.append((job.id, first, first + (job.array or 1)))
        self._wake_collector()

    def _refuse(self, job: Submission, error: BaseException) -> None:
        job.error = job.error or error
        for scope in job.scope.lineage if job.scope else ():
            scope.refusal = scope.refusal or error

    def _wake_collector(self) -> None:
        if not self._is_woken:
            self._is_woken = True
            os.write(self._wake, b"!")


def give_up(ledger: Ledger, jobs: Sequence[Submission], error: BaseException | None) -> None:
    """Ends the jobs with that error, or as cancelled if there is none. This runs done-callbacks."""
    try:
        for job in jobs:
            if (receiver := job.receiver) is None:
                continue
            if error is None:
                receiver._note_withdrawn()
            else:
                receiver._fail(error)
    finally:
        ledger.note_over(jobs)
