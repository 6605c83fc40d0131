"""The part of an executor that its futures, and the results of its `options`, share."""

from __future__ import annotations

import atexit
import contextlib
import functools
import os
import sys
import threading
from collections.abc import Iterator, Sequence
from typing import Callable

from rota._collector import Collector
from rota._jobs import Job, Scope
from rota._native import Instance, interruptibly, join_words
from rota._sender import Sender
from rota._values import RecentValues, Value
from rota.errors import Error, InputError


class Session:
    """Owns an executor's two threads, and decides what becomes of its calls when it ends."""

    def __init__(self, instance: Instance, detach: bool) -> None:
        self.root = Scope()
        self.detach = detach
        self.place = (instance.dir, instance.access, instance.at)
        self.recent_values = RecentValues()
        self._instance: Instance | None = instance
        self._process = os.getpid()
        self._lock = threading.RLock()
        self._breakage: BaseException | None = None
        connections = instance.connect(), instance.connect()
        for connection in connections:
            interruptibly(functools.partial(connection.ask, "connect_for_good"))
        _sessions.add(self)
        self._collector = Collector(connections[0], self._release)
        self._sender = Sender(connections[1], self._collector)

    @property
    def instance(self) -> Instance:
        if self._instance is None:
            raise self._collector.error or RuntimeError("the executor has been shut down")
        return self._instance

    def check_open(self, scope: Scope) -> None:
        if self._process != os.getpid():
            raise Error("an executor does not work in a fork of its process: make a new one there")
        if (error := self._breakage or self._collector.error) is not None:
            raise error
        for one in scope.lineage:
            if one.is_shut_down:
                raise RuntimeError("cannot schedule new futures after shutdown")

    def submit(self, job: Job, values: Sequence[Value] = ()) -> None:
        with self._lock:
            self.check_open(job.scope or self.root)
            self._collector.expect(job)
            if job.id is not None:
                self._collector.watch([job])
                return
            try:
                self._sender.add(job, values)
            except BaseException:
                if job.id is None:
                    self._sender.withdraw([job])
                    self._collector.give_up([job], None)
                raise

    def await_durable(self, job: Job) -> None:
        if job.id is None and job.error is None:
            with self.cancelling_on_interrupt():
                self._sender.await_durable(job)

    def is_running(self, job: Job) -> bool:
        instance = self._instance
        if job.id is None or instance is None:
            return False
        return bool(instance.ask("find_call", [join_words([job.id_text()])])[0]["is_running"])

    def cancel(self, jobs: Sequence[Job], force: bool) -> int:
        """Cancels the jobs' calls that wait, and with `force` all. Returns how many those were."""
        withdrawn = self._sender.withdraw(jobs)
        self._collector.give_up(withdrawn, None)
        for job in jobs:
            self._sender.await_durable(job)
        sent = [job for job in jobs if job.id is not None and not job.is_over]
        instance = self._instance
        if not sent or instance is None:
            return len(withdrawn)
        for job in sent:
            if (receiver := job.receiver) is not None:
                receiver._note_cancelling()
        ids = [(job.id, job.position) for job in sent]
        try:
            return len(withdrawn) + int(
                instance.ask("cancel_calls", ids=ids, force=force)[0]["tasks"]
            )
        except InputError:
            # One of the jobs has ended and been purged meanwhile.
            return sum(self.cancel([job], force) for job in sent) if len(sent) > 1 else 0

    def cancel_soon(self, jobs: Sequence[Job]) -> None:
        self._do_soon(lambda: self.cancel(jobs, force=False))

    def shut_down_soon(self) -> None:
        if not self.root.is_shut_down:
            self._do_soon(lambda: self.shut_down(self.root, wait=False))

    def _do_soon(self, work: Callable[[], object]) -> None:
        """The garbage collector may ask for work under any lock, so another thread does it."""

        def run() -> None:
            with contextlib.suppress(Error):
                work()

        if self._process == os.getpid() and not sys.is_finalizing():
            with contextlib.suppress(RuntimeError):  # The interpreter is exiting.
                threading.Thread(target=run, name="rota-errand", daemon=True).start()

    def cancel_all(self, scope: Scope, force: bool) -> None:
        self.cancel(self._collector.open_jobs(scope), force)

    @contextlib.contextmanager
    def cancelling_on_interrupt(self) -> Iterator[None]:
        """Makes Ctrl-C during a wait cancel the executor's calls."""
        try:
            yield
        except KeyboardInterrupt:
            self.on_interrupt()
            raise

    def on_interrupt(self) -> None:
        if not self.detach:
            with contextlib.suppress(Error):
                self.cancel_all(self.root, force=True)

    def on_initializer_failed(self, error: BaseException) -> None:
        """Fails all the calls, since each would only start another interpreter to fail again."""
        if self._breakage is not None:
            return
        self._breakage = error
        for job in self._collector.open_jobs(self.root):
            if (receiver := job.receiver) is not None:
                receiver._fail(error)
        with contextlib.suppress(Error):
            self.cancel_all(self.root, force=True)

    def shut_down(self, scope: Scope, wait: bool) -> None:
        if self._process != os.getpid():
            return
        with self._lock:
            scope.is_shut_down = True
        if scope is self.root:
            self._sender.close()
        if not wait:
            return
        with self.cancelling_on_interrupt():
            if self.detach:
                self._sender.flush()
            else:
                self._collector.await_over(self._collector.open_jobs(scope))
        if scope is self.root:
            self._sender.join()
            self._collector.join_if_idle()

    def _release(self) -> None:
        """Lets go of the instance, which stops if it is private and no future needs it."""
        _sessions.discard(self)
        self.recent_values.clear()
        self._instance = None

    def on_exit(self, was_interrupted: bool) -> None:
        if was_interrupted and self._process == os.getpid():
            self.on_interrupt()
            if not self.detach:
                return
        self.shut_down(self.root, wait=True)


_sessions: set[Session] = set()


@atexit.register
def _finish_sessions() -> None:
    """A program waits for its calls before it exits, as it does with `ProcessPoolExecutor`."""
    is_interactive = hasattr(sys, "ps1")
    last_error = getattr(sys, "last_value", None)
    for session in list(_sessions):
        session.on_exit(isinstance(last_error, KeyboardInterrupt) and not is_interactive)
