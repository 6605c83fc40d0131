"""The part of an executor that its futures, and the results of its `options`, share."""

from __future__ import annotations

import atexit
import contextlib
import importlib
import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence

from rota._collector import collect
from rota._ledger import Ledger, give_up
from rota._native import Instance, in_background, join_words
from rota._sender import Sender
from rota._submissions import Scope, State, Submission
from rota._values import RecentValues, Value
from rota.errors import Error, InputError


class Session:
    """Owns an executor's two threads, and decides what becomes of its calls when it ends."""

    def __init__(self, instance: Instance, detach: bool) -> None:
        instance.settle()
        self.root = Scope()
        self.detach = detach
        self.place = instance.place
        self.recent_values = RecentValues()
        self._instance: Instance | None = instance
        self._process = os.getpid()
        self._ledger = Ledger()
        self._breakage: BaseException | None = None
        self._is_abandoned = False
        _sessions.add(self)
        self._sender, self._collector = (
            threading.Thread(target=work, name=name, daemon=True)
            for name, work in [
                ("rota-sender", Sender(instance.connect(), self._ledger, self.recent_values).run),
                ("rota-collector", self._collect),
            ]
        )
        self._sender.start()
        self._collector.start()

    @property
    def instance(self) -> Instance:
        if self._instance is None:
            raise self._ledger.error or RuntimeError("the executor has been shut down")
        return self._instance

    def leads_to(self, instance: Instance) -> bool:
        """Says whether the ids of this executor's calls mean them in that instance."""
        own = self._instance
        if own is None or own is instance:
            return own is instance
        return own.is_same_as(instance) and own.ask("check_instance")[0]["is_current"]

    def check_open(self, scope: Scope) -> None:
        if self._process != os.getpid():
            raise Error("an executor does not work in a fork of its process: make a new one there")
        if (error := self._breakage or self._ledger.error) is not None:
            raise error
        for one in scope.lineage:
            if one.is_shut_down:
                raise RuntimeError("cannot schedule new futures after shutdown")

    def submit(self, job: Submission, values: Sequence[Value] = ()) -> None:
        self._ledger.add(job, values)

    def await_durable(self, job: Submission) -> None:
        if job.id is None and job.error is None:
            with self.cancelling_on_interrupt():
                self._ledger.await_sent([job])

    def is_running(self, job: Submission) -> bool:
        instance = self._instance
        if job.state is not State.WATCHED or instance is None:
            return False
        return bool(instance.ask("find_call", [join_words([job.id_text()])])[0]["is_running"])

    def cancel(self, jobs: Sequence[Submission], force: bool) -> int:
        """Cancels the jobs' calls that wait, and with `force` all. Returns how many those were."""
        withdrawn = self._ledger.withdraw(jobs)
        give_up(self._ledger, withdrawn, None)
        self._ledger.await_sent(jobs)
        sent = [job for job in jobs if job.state is State.WATCHED]
        instance = self._instance
        if not sent or instance is None:
            return len(withdrawn)
        for job in sent:
            if (receiver := job.receiver) is not None:
                receiver._note_cancelling()
        try:
            ids = [(job.id, job.position) for job in sent]
            count: int = instance.ask("cancel_calls", ids=ids, force=force)[0]["tasks"]
        except InputError:
            # One of the jobs has ended and been purged meanwhile.
            count = sum(self.cancel([job], force) for job in sent) if len(sent) > 1 else 0
        return len(withdrawn) + count

    def cancel_all(self, scope: Scope, force: bool) -> None:
        self.cancel(self._ledger.open_jobs(scope), force)

    def cancel_soon(self, jobs: Sequence[Submission]) -> None:
        self._do_soon(lambda: self.cancel(jobs, force=False))

    @contextlib.contextmanager
    def cancelling_on_interrupt(self) -> Iterator[None]:
        """Makes Ctrl-C during a wait cancel the executor's calls."""
        try:
            yield
        except KeyboardInterrupt:
            self.on_interrupt()
            raise

    def on_interrupt(self, scope: Scope | None = None) -> None:
        """Cancels the calls of that scope, or else all, unless they are detached."""
        if self.detach or self._is_abandoned or self._process != os.getpid():
            return
        try:
            with contextlib.suppress(Error):
                self.cancel_all(scope or self.root, force=True)
        except KeyboardInterrupt:
            # The instance may be away, and a second Ctrl-C must not lead to yet another wait.
            self._is_abandoned = True
            print("rota: some calls may be left running: see `rota jobs`", file=sys.stderr)
            raise

    def on_initializer_failed(self, error: BaseException) -> None:
        """Fails all the calls, since each would only start another interpreter to fail again."""
        if self._breakage is not None:
            return
        self._breakage = error
        for job in self._ledger.open_jobs(self.root):
            if (receiver := job.receiver) is not None:
                receiver._fail(error)
        with contextlib.suppress(Error):
            self.cancel_all(self.root, force=True)

    def shut_down(self, scope: Scope, wait: bool) -> None:
        """With `detach`, it raises the error of a call that has never reached the instance."""
        if self._process != os.getpid():
            return
        scope.is_shut_down = True
        if scope is self.root:
            self._ledger.close()
        if not wait or self._is_abandoned:
            return
        with self.cancelling_on_interrupt():
            jobs = self._ledger.open_jobs(scope)
            if self.detach:
                self._ledger.await_sent(jobs)
            else:
                self._ledger.await_over(jobs)
        if scope is self.root and threading.current_thread() is not self._collector:
            self._sender.join()
            if not self._ledger.is_watching():
                self._collector.join()
        refusal = scope.refusal
        if self.detach and refusal is not None:
            for one in scope.lineage:
                one.refusal = None if one.refusal is refusal else one.refusal
            raise refusal

    def shut_down_soon(self) -> None:
        if not self.root.is_shut_down:
            self._do_soon(lambda: self.shut_down(self.root, wait=False))

    def on_exit(self) -> None:
        if _has_ctrl_c_ended_the_program() and not self.detach:
            return
        try:
            self.shut_down(self.root, wait=True)
        except Error as error:
            print(f"rota: a call was not submitted: {error}", file=sys.stderr)

    def _do_soon(self, work: Callable[[], object]) -> None:
        """The garbage collector may ask for work under any lock, so another thread does it."""

        def run() -> None:
            with contextlib.suppress(Error):
                work()

        if self._process == os.getpid() and not sys.is_finalizing():
            in_background(run)

    def _collect(self) -> None:
        collect(self.instance.connect(), self._ledger)
        self.recent_values.clear()
        self.instance.close_idle_connections()
        if self.instance.is_private:
            self._instance = None  # It stops, unless a future has yet to read a large result.
        if self.root.refusal is None or not self.detach:
            _sessions.discard(self)


_sessions: set[Session] = set()


def _has_ctrl_c_ended_the_program() -> bool:
    is_interactive = hasattr(sys, "ps1")
    return isinstance(getattr(sys, "last_value", None), KeyboardInterrupt) and not is_interactive


def _cancel_after_ctrl_c() -> None:
    if _has_ctrl_c_ended_the_program():
        for session in list(_sessions):
            session.on_interrupt()


@atexit.register
def _finish_sessions() -> None:
    """A program waits for its calls before it exits, as it does with `ProcessPoolExecutor`."""
    _cancel_after_ctrl_c()
    for session in list(_sessions):
        session.on_exit()


# Python joins its threads before `atexit`, and they may be waiting for calls. The hooks of
# `threading` run before the joins, the latest first, so Rota's precedes `ThreadPoolExecutor`'s.
with contextlib.suppress(RuntimeError):  # Python is exiting already.
    importlib.import_module("concurrent.futures.thread")
    threading._register_atexit(_cancel_after_ctrl_c)  # type: ignore[attr-defined]
