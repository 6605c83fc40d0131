"""`rota.Executor`."""

from __future__ import annotations

import collections
import concurrent.futures
import os
import sys
import time
import weakref
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from types import TracebackType
from typing import Any, Callable, NoReturn, TypeVar

from rota._calls import PYTHON_VERSION, Interpreters, SubmissionMaker, Template
from rota._client import Client
from rota._future import Future
from rota._map import MapResults
from rota._native import Instance, join_words
from rota._options import PathLike, place_words
from rota._session import Session
from rota._submissions import Scope, Submission
from rota.errors import Error, InputError

T = TypeVar("T")

KEYWORDS_OF_THE_WHOLE = ("dir", "access", "at", "initializer", "initargs", "detach")
"""These keywords concern a whole executor, so `options` cannot change them."""


def _is_cancelling_a_task(error: BaseException | None) -> bool:
    """asyncio turns both Ctrl-C and a timeout into a `CancelledError`."""
    asyncio = sys.modules.get("asyncio")
    return asyncio is not None and isinstance(error, asyncio.CancelledError)


def _is_from_ctrl_c(error: BaseException | None) -> bool:
    if isinstance(error, SystemExit):
        error = error.__context__
    return isinstance(error, KeyboardInterrupt)


class Executor(concurrent.futures.Executor):
    """Runs each call as a task of a Rota instance.

    `dir`, `access` and `at` choose the instance. With none named and none running, the executor
    starts a private one. `initializer` and `initargs` are as in `ProcessPoolExecutor`. With
    `detach`, the calls go on when the executor is shut down. `python` names the program that
    workers run. Any other keyword is a long option of `rota submit`, with `_` for `-`.
    """

    def __init__(
        self,
        max_workers: None = None,
        *,
        dir: PathLike | None = None,
        access: PathLike | None = None,
        at: str | None = None,
        initializer: Callable[..., object] | None = None,
        initargs: Iterable[Any] = (),
        detach: bool = False,
        **options: Any,
    ) -> None:
        if initializer is not None and not callable(initializer):
            raise TypeError("initializer must be a callable")
        if max_workers is not None:
            raise InputError(
                "an executor has no max_workers: it uses all of its instance's workers, and "
                "max_running=N limits a `map`"
            )
        try:
            instance = Instance(place_words(dir, access, at), may_start=not detach)
            self._session = Session(instance, detach)
        except Error as error:
            if not detach or isinstance(error, InputError):
                raise
            raise Error(
                f"detach=True needs an instance that outlives this process: {error}"
            ) from None
        self._scope = self._session.root
        self._options = options
        self._reduce: Callable[[Any], Any] | None = None
        """This sees each object of a call that is pickled, and returns a reduction or None."""
        # What `options` returns keeps this alive, so the threads end with the last executor.
        self._interpreters = Interpreters(self._session, initializer, initargs)
        weakref.finalize(self._interpreters, self._session.shut_down_soon).atexit = False
        try:
            self._template = Template(self._session, self._interpreters.executor, options)
            self._interpreters.setup()
        except BaseException:
            self.shutdown()
            raise

    def options(self, **options: Any) -> Executor:
        """Returns an executor for the same instance, whose calls have these options too.

        A dict adds to an earlier dict, and None takes an option away. Shutting the result down
        concerns only its own calls.
        """
        for name in KEYWORDS_OF_THE_WHOLE:
            if name in options:
                raise InputError(f"{name} belongs to the whole executor: make another for it")
        self._session.check_open(self._scope)
        other = object.__new__(type(self))
        vars(other).update(vars(self))
        other._scope = Scope(self._scope)
        other._options = self._options | options
        for name, value in options.items():
            if isinstance(value, Mapping) and isinstance(self._options.get(name), Mapping):
                other._options[name] = {**self._options[name], **value}
        other._template = Template(self._session, self._interpreters.executor, other._options)
        return other

    def submit(self, fn: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        """Queues a call. A future anywhere among its arguments is replaced by its result."""
        maker = self._maker(fn)
        maker.add_call(args, kwargs)
        job, values = maker.finish(self._scope)
        future: Future[T] = Future(self._session, job)
        future._input_futures = tuple(maker.futures)
        self._session.submit(job, values)
        return future

    def map(
        self,
        fn: Callable[..., T],
        *iterables: Iterable[Any],
        timeout: float | None = None,
        chunksize: int = 1,
        buffersize: int | None = None,
    ) -> Iterator[T]:
        """Queues a call for each item, as one array, and yields the results in order.

        Each call is a task of its own, so `chunksize` changes nothing. With `buffersize`, only that
        many calls are queued ahead of the iterator, each as a job.
        """
        if chunksize < 1 or (buffersize is not None and buffersize < 1):
            raise ValueError("chunksize and buffersize must be at least 1")
        if buffersize is not None:
            return self._map_by_jobs(
                fn,
                zip(*iterables),
                timeout,
                min(buffersize, int(self._options.get("max_running") or buffersize)),
            )
        maker = self._maker(fn)
        calls = list(zip(*iterables))
        if not calls:
            return iter(())
        # The tasks of an array share their dependencies.
        if not all(maker.add_call(args, {}) for args in calls):
            if self._options.get("max_running") or self._options.get("fail_fast"):
                raise InputError(
                    "max_running and fail_fast need a `map` that is one array, and these items "
                    "hold different futures: give it their results"
                )
            return self._map_by_jobs(fn, iter(calls), timeout, len(calls))
        job, values = maker.finish(self._scope)
        job.array = len(calls)
        results = MapResults(self._session, job)
        self._session.submit(job, values)
        return results.iterate(timeout)

    def future(self, id: str | int) -> Future[Any]:
        """Returns the future of the call with that id, whichever process has submitted it."""
        self._session.check_open(self._scope)
        instance = self._session.instance
        try:
            answer, _ = instance.ask("find_call", [join_words([str(id)])])
        except InputError as error:
            if not instance.is_private:
                raise
            hint = "no instance was running, so this executor has a new one of its own"
            raise InputError(f"{error} ({hint}: `rota start` resumes yours)") from None
        if answer["version"] != PYTHON_VERSION:
            raise Error(
                f"call {id} is of Python {answer['version']}, and this is Python {PYTHON_VERSION}: "
                "one cannot read the other's pickles"
            )
        job = Submission(scope=None)
        job.id, job.position = answer["id"]
        future: Future[Any] = Future(self._session, job)
        self._session.submit(job)
        return future

    @property
    def client(self) -> Client:
        """A client of the executor's instance, which may be a private one."""
        dir, access, at = self._session.place
        return Client(dir=dir, access=access, at=at)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Takes no more calls. With `detach`, it waits only until its calls are durable."""
        if cancel_futures:
            self._session.shut_down(self._scope, wait=False)
            self._session.cancel_all(self._scope, force=False)
        self._session.shut_down(self._scope, wait)

    def __reduce__(self) -> NoReturn:
        raise TypeError("an executor cannot be sent to a call: make a new one there")

    def __enter__(self) -> Executor:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        if _is_from_ctrl_c(error):
            self._session.on_interrupt()
        elif _is_cancelling_a_task(error):
            self._session.on_interrupt(self._scope)
        self.shutdown()

    @property
    def _max_workers(self) -> int:
        """Dask keeps this many calls under way."""
        cpus = sum(worker.cpus for worker in self.client.workers() if worker.state != "gone")
        return max(int(cpus / float(self._options.get("cpus") or 1)), os.cpu_count() or 1)

    def _maker(self, function: Callable[..., Any]) -> SubmissionMaker:
        self._session.check_open(self._scope)
        return SubmissionMaker(
            self._session, self._interpreters, self._template, function, self._reduce
        )

    def _map_by_jobs(
        self,
        fn: Callable[..., T],
        calls: Iterator[tuple[Any, ...]],
        timeout: float | None,
        ahead: int,
    ) -> Iterator[T]:
        deadline = None if timeout is None else time.monotonic() + timeout
        futures = collections.deque(self.submit(fn, *args) for args in islice(calls, ahead))

        def in_order() -> Iterator[T]:
            try:
                while futures:
                    value = futures[0].result(
                        None if deadline is None else deadline - time.monotonic()
                    )
                    futures.popleft()
                    futures.extend(self.submit(fn, *args) for args in islice(calls, 1))
                    yield value
            finally:
                if futures and not self._session.detach:
                    self._session.cancel_soon([future._job for future in futures])

        return in_order()
