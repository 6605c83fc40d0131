"""The thread that takes an executor's jobs to the instance."""

from __future__ import annotations

import collections
import contextlib
import itertools
import sys
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError

from rota import _batch
from rota._collector import Collector
from rota._jobs import Job
from rota._native import Connection
from rota._values import Value
from rota.errors import InputError, TaskFailed

_MOST_JOBS_IN_A_BATCH = 2000
# `submit` blocks while the arguments that have yet to be sent take this much.
_MOST_UNSENT_BYTES = 512 << 20
# While calls end quickly, no more than this many wait in the instance, whose memory so stays level.
_MOST_JOBS_AHEAD = 16384


class Sender:
    """Submits the jobs in their order. All that gather during one submission share the next."""

    def __init__(self, connection: Connection, collector: Collector) -> None:
        self._collector = collector
        self._changed = threading.Condition(threading.Lock())
        self._unsent: collections.OrderedDict[Job, None] = collections.OrderedDict()
        # These have been queued since nothing was last left to send.
        self._unsent_values: set[Value] = set()
        self._unsent_bytes = 0
        self._waiters = 0
        self._is_sending = False
        self._is_closing = False
        self._warnings: set[str] = set()
        self._thread = threading.Thread(
            target=self._run, args=(connection,), name="rota-sender", daemon=True
        )
        self._thread.start()

    def add(self, job: Job, values: Sequence[Value]) -> None:
        """Queues the job, whose payloads have those stored values."""
        with self._changed:
            if self._unsent_bytes > _MOST_UNSENT_BYTES:
                with self._hurrying():
                    self._changed.wait_for(lambda: self._unsent_bytes <= _MOST_UNSENT_BYTES)
            for value in values:
                if value not in self._unsent_values:
                    self._unsent_values.add(value)
                    self._unsent_bytes += len(value.content) if value.description is None else 0
            self._unsent[job] = None
            if len(self._unsent) == 1:
                self._changed.notify_all()

    def withdraw(self, jobs: Sequence[Job]) -> list[Job]:
        """Cancels those of the jobs that have not left yet, and returns them."""
        with self._changed:
            withdrawn = [job for job in jobs if job in self._unsent]
            for job in withdrawn:
                del self._unsent[job]
                job.error = CancelledError()
                job.kind, job.arguments = None, []
            self._changed.notify_all()
        return withdrawn

    def await_durable(self, job: Job) -> None:
        """Returns once the job has an id, or an error that says why it will have none."""
        with self._changed, self._hurrying():
            self._changed.wait_for(lambda: job.id is not None or job.error is not None)

    def flush(self) -> None:
        with self._changed, self._hurrying():
            self._changed.wait_for(lambda: not self._unsent and not self._is_sending)

    def close(self) -> None:
        """Lets the thread end once it has sent everything. The collector is then closed too."""
        with self._changed:
            self._is_closing = True
            self._changed.notify_all()

    def join(self) -> None:
        self._thread.join()

    @contextlib.contextmanager
    def _hurrying(self) -> Iterator[None]:
        self._waiters += 1
        self._changed.notify_all()
        try:
            yield
        finally:
            self._waiters -= 1

    def _run(self, connection: Connection) -> None:
        try:
            while batch := self._next_batch():
                self._send(connection, batch)
                del batch
        finally:
            connection.close()
            self._collector.close()

    def _next_batch(self) -> list[Job]:
        with self._changed:
            self._is_sending = False
            self._changed.notify_all()
            while self._unsent or not self._is_closing:
                if not self._unsent:
                    self._unsent_values.clear()
                    self._unsent_bytes = 0
                    self._changed.notify_all()
                    self._changed.wait()
                elif not self._waiters and self._collector.is_busy_with(_MOST_JOBS_AHEAD):
                    self._changed.wait(0.02)
                else:
                    break
            batch = list(itertools.islice(self._unsent, _MOST_JOBS_IN_A_BATCH))
            # A `map` may be large, so it ends its batch.
            batch = batch[: next((n for n, job in enumerate(batch, 1) if job.array), len(batch))]
            for job in batch:
                del self._unsent[job]
            self._is_sending = bool(batch)
            return batch

    def _send(self, connection: Connection, batch: list[Job]) -> None:
        jobs = [job for job in batch if not job.inputs or self._has_its_inputs(job)]
        if not jobs:
            return
        try:
            first, warnings = _batch.submit(connection, jobs)
        except Exception as error:
            error.__traceback__ = error.__context__ = None  # They would keep the arguments alive.
            if isinstance(error, InputError) and len(jobs) > 1:
                # The instance refuses all or none, and only some of the jobs may be at fault.
                self._send(connection, jobs[: len(jobs) // 2])
                self._send(connection, jobs[len(jobs) // 2 :])
                return
            for job in jobs:
                self._refuse(job, error)
            return
        for number, job in enumerate(jobs, first):
            job.id = number
            job.kind, job.arguments = None, []
        self._collector.watch(jobs)
        for warning in warnings:
            # A failed dependency is reported by its future.
            if warning not in self._warnings and "is cancelled at once" not in warning:
                self._warnings.add(warning)
                print(f"rota: warning: {warning}", file=sys.stderr)

    def _has_its_inputs(self, job: Job) -> bool:
        for other, _ in job.inputs:
            if other.id is None and other.error is not None:
                error = TaskFailed(
                    "the call was cancelled: a future among its arguments was cancelled or refused",
                    state="cancelled",
                    reason="dependency",
                )
                error.__cause__ = other.error
                self._refuse(job, error)
                return False
        return True

    def _refuse(self, job: Job, error: BaseException) -> None:
        job.error = error
        job.kind, job.arguments = None, []
        self._collector.give_up([job], error)
