"""The thread that brings an executor the outcomes of its calls."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Sequence
from typing import Any, Callable

from rota._jobs import Job, Outcome, Scope
from rota._native import Connection

_SHORTEST_BUSY_RUN = 100
"""Calls end quickly if this many have ended within about a second."""


class Collector:
    """Knows each job that is not over, and hands its outcomes to its receiver."""

    def __init__(self, connection: Connection, on_end: Callable[[], None]) -> None:
        self._on_end = on_end
        self._changed = threading.Condition(threading.Lock())
        self._open: dict[Job, None] = {}
        self._watched: dict[int, list[Job]] = {}
        self._new: list[tuple[int, int, int]] = []
        self._wake_read, self._wake_write = os.pipe2(os.O_CLOEXEC | os.O_NONBLOCK)
        self._is_woken = False
        self._is_closing = False
        self._recent_ends = 0
        self._last_busy = 0.0
        self._counting_since = 0.0
        self.error: BaseException | None = None
        """Once this is set, the instance is out of reach for good."""
        self._thread = threading.Thread(
            target=self._run, args=(connection,), name="rota-collector", daemon=True
        )
        self._thread.start()

    def expect(self, job: Job) -> None:
        """Counts the job as open, from before it is sent."""
        with self._changed:
            self._open[job] = None

    def watch(self, jobs: Sequence[Job]) -> None:
        """Begins to collect the outcomes of jobs that are durable."""
        with self._changed:
            error = self.error
            if error is None:
                for job in jobs:
                    assert job.id is not None
                    self._watched.setdefault(job.id, []).append(job)
                    first = job.position or 0
                    self._new.append((job.id, first, first + (job.array or 1)))
                self._wake()
        if error is not None:
            self.give_up(jobs, error)

    def give_up(self, jobs: Sequence[Job], error: BaseException | None) -> None:
        """Ends jobs with that error, or as cancelled if there is none."""
        for job in jobs:
            if (receiver := job.receiver) is None:
                continue
            if error is None:
                receiver._note_withdrawn()
            else:
                receiver._fail(error)
        self._close_jobs(jobs)

    def open_jobs(self, scope: Scope) -> list[Job]:
        with self._changed:
            return [job for job in self._open if job.scope and scope in job.scope.lineage]

    def await_over(self, jobs: Sequence[Job]) -> None:
        with self._changed:
            for job in jobs:
                while not job.is_over:
                    self._changed.wait()

    def is_busy_with(self, jobs: int) -> bool:
        """Says whether the instance has that many of the jobs, and gets through them quickly."""
        return len(self._watched) >= jobs and time.monotonic() - self._last_busy < 1

    def close(self) -> None:
        """Lets the thread end once it watches nothing."""
        with self._changed:
            self._is_closing = True
            self._wake()

    def join_if_idle(self) -> None:
        if not self._watched and threading.current_thread() is not self._thread:
            self._thread.join()

    def _wake(self) -> None:
        if not self._is_woken and self._wake_write >= 0:
            self._is_woken = True
            os.write(self._wake_write, b"!")

    def _close_jobs(self, jobs: Sequence[Job]) -> None:
        with self._changed:
            for job in jobs:
                job.is_over = True
                job.receiver, job.inputs = None, ()
                self._open.pop(job, None)
                watchers = self._watched.get(job.id or 0, [])
                if job in watchers:
                    watchers.remove(job)
                    if not watchers:
                        del self._watched[job.id or 0]
            if self._is_closing:
                self._wake()
            self._changed.notify_all()

    def _run(self, connection: Connection) -> None:
        try:
            while (new := self._take_new()) is not None:
                answer, data = connection.ask("collect_results", add=new, wake=self._wake_read)
                self._deliver(answer["results"], bytes(data))
        except BaseException as error:
            with self._changed:
                self.error = error.with_traceback(None)
                jobs = [job for watchers in self._watched.values() for job in watchers]
            self.give_up(jobs, self.error)
        finally:
            connection.close()
            with self._changed:
                os.close(self._wake_read)
                os.close(self._wake_write)
                self._wake_write = -1
            self._on_end()

    def _take_new(self) -> list[tuple[int, int, int]] | None:
        with self._changed:
            if self._is_woken:
                self._is_woken = False
                os.read(self._wake_read, 1)
            if self._is_closing and not self._watched:
                return None
            new, self._new = self._new, []
            return new

    def _deliver(self, results: list[Any], data: bytes) -> None:
        over = []
        start = 0
        for number, position, has_completed, size, rest in results:
            outcome = Outcome(has_completed, data[start : start + size], rest)
            start += size
            for job in tuple(self._watched.get(number, ())):
                if (receiver := job.receiver) is not None and receiver._deliver(position, outcome):
                    over.append(job)
        self._close_jobs(over)
        now = time.monotonic()
        if now - self._counting_since > 1:
            self._counting_since, self._recent_ends = now, 0
        self._recent_ends += len(results)
        if self._recent_ends >= _SHORTEST_BUSY_RUN:
            self._last_busy = now
