"""The thread that takes an executor's jobs to the instance."""

from __future__ import annotations

import contextlib
import sys

from rota import _batch
from rota._ledger import Ledger, give_up
from rota._native import Connection, in_background
from rota._submissions import Submission
from rota._values import RecentValues
from rota.errors import InputError, TaskFailed

# After this long without a job, the copies of recent arguments are dropped to free their memory.
_IDLE_SECONDS = 10.0


class Sender:
    """Submits the jobs in their order. All that gather during one submission share the next."""

    def __init__(self, connection: Connection, ledger: Ledger, recent: RecentValues) -> None:
        self._connection = connection
        self._ledger = ledger
        self._recent = recent
        self._warnings: set[str] = set()

    def run(self) -> None:
        try:
            patience = None
            while (batch := self._ledger.take_batch(patience)) is not None:
                if batch:
                    self._send(batch)
                else:
                    self._recent.clear()
                patience = _IDLE_SECONDS if batch else None
                del batch  # Its jobs must not stay alive while this thread waits.
        except BaseException as error:
            give_up(self._ledger, self._ledger.note_broken(error), error)
        finally:
            self._connection.close()

    def _send(self, batch: list[Submission]) -> None:
        jobs = [job for job in batch if not job.inputs or self._has_its_inputs(job)]
        if not jobs:
            return
        try:
            first_id, warnings = _batch.submit(self._connection, jobs)
        except Exception as error:
            error.__traceback__ = error.__context__ = None  # They would keep the arguments alive.
            if isinstance(error, InputError) and len(jobs) > 1:
                # The instance refuses all or none, and only some of the jobs may be at fault.
                self._send(jobs[: len(jobs) // 2])
                self._send(jobs[len(jobs) // 2 :])
            else:
                self._refuse(jobs, error)
            return
        self._ledger.note_durable(jobs, first_id)
        for warning in warnings:
            if warning not in self._warnings:
                self._warnings.add(warning)
                with contextlib.suppress(OSError, ValueError):
                    print(f"rota: warning: {warning}", file=sys.stderr)

    def _has_its_inputs(self, job: Submission) -> bool:
        for other, _ in job.inputs:
            if other.id is None and other.error is not None:
                error = TaskFailed(
                    "the call was cancelled: a future among its arguments was cancelled or refused",
                    state="cancelled",
                    reason="dependency",
                )
                error.__cause__ = other.error
                self._refuse([job], error)
                return False
        return True

    def _refuse(self, jobs: list[Submission], error: BaseException) -> None:
        self._ledger.note_refused(jobs, error)
        # A done-callback may wait for this thread, so another runs it.
        in_background(lambda: give_up(self._ledger, jobs, error))
