"""Importing this module gives joblib, and so scikit-learn, the backend `rota`."""

from __future__ import annotations

import collections
import concurrent.futures
import functools
import sys
import threading
import types
import weakref
from typing import Any, Callable

import joblib
from joblib._memmapping_reducer import _get_backing_memmap, _reduce_memmap_backed
from joblib.parallel import AutoBatchingMixin, ParallelBackendBase

from rota._executor import KEYWORDS_OF_THE_WHOLE, Executor
from rota._future import Future

_Batch = Callable[[], Any]

# This stands for a `Parallel` that has ended. joblib reads its `verbose` while another still runs.
_NO_PARALLEL = types.SimpleNamespace(verbose=0)
# joblib gives every backend these keywords, which concern its own backends.
_JOBLIBS_KEYWORDS = {
    "context",
    "max_nbytes",
    "mmap_mode",
    "prefer",
    "require",
    "temp_folder",
    "verbose",
}


def _reduce_mapped_array(value: Any) -> Any:
    """Has the worker open the file of a writable `numpy.memmap`, as joblib's own backends do."""
    numpy = sys.modules.get("numpy")
    if numpy is None or not isinstance(value, numpy.ndarray):
        return None
    mapped = _get_backing_memmap(value)
    if mapped is None or mapped.mode not in ("r+", "w+"):
        return None
    return _reduce_memmap_backed(value, mapped)


class Backend(AutoBatchingMixin, ParallelBackendBase):  # type: ignore[misc]
    """Runs each of joblib's batches as a call. The keywords are those of `rota.Executor`."""

    supports_retrieve_callback = True
    default_n_jobs = -1

    def __init__(
        self, nesting_level: int | None = None, executor: Executor | None = None, **options: Any
    ) -> None:
        super().__init__(nesting_level=nesting_level)
        self._given = executor
        self.parallel: Any = _NO_PARALLEL
        self._options = {"name": "joblib", **options}
        self._of_parallel: weakref.WeakKeyDictionary[Any, Executor] = weakref.WeakKeyDictionary()
        """A block's `Parallel`s share the backend. Each with its own keywords has an entry."""
        self._lock = threading.RLock()
        # joblib hands out more batches than `n_jobs`, and the surplus waits here.
        self._waiting: collections.deque[tuple[Executor, _Batch, concurrent.futures.Future[Any]]]
        self._waiting = collections.deque()
        self._running: dict[Future[Any], concurrent.futures.Future[Any]] = {}
        """This maps each call's future to the future that joblib was given."""
        self._most_running: int | None = None

    @functools.cached_property
    def _executor(self) -> Executor:
        return self._make_executor(self._options)

    def _make_executor(self, options: dict[str, Any]) -> Executor:
        executor = self._given.options(**options) if self._given else Executor(**options)
        executor._reduce = _reduce_mapped_array
        return executor

    def _executor_of(self, parallel: Any) -> Executor:
        own = self._of_parallel.get(parallel) if isinstance(parallel, joblib.Parallel) else None
        return own or self._executor

    def compute_batch_size(self) -> int:
        # A user means the time limit for one call, and a batch would share it.
        with self._lock:
            executors = [*self._of_parallel.values(), self._executor_of(self.parallel)]
        has_limit = any(executor._options.get("time") for executor in executors)
        return 1 if has_limit else int(super().compute_batch_size())

    def effective_n_jobs(self, n_jobs: int | None) -> int:
        if n_jobs == 0:
            raise ValueError("n_jobs == 0 in Parallel has no meaning")
        if n_jobs is not None and n_jobs > 0:
            return n_jobs
        # With 1, joblib would run everything in this process.
        return max(self._executor_of(self.parallel)._max_workers + 1 + (n_jobs or -1), 2)

    def configure(self, n_jobs: int | None = -1, parallel: Any = None, **keywords: Any) -> int:
        self.parallel = parallel
        options = {name: value for name, value in keywords.items() if name not in _JOBLIBS_KEYWORDS}
        if options and parallel not in self._of_parallel:
            executor = (
                self._executor.options(**options)
                if options.keys().isdisjoint(KEYWORDS_OF_THE_WHOLE)
                else self._make_executor(self._options | options)
            )
            with self._lock:
                self._of_parallel[parallel] = executor
        count = self.effective_n_jobs(n_jobs)
        self._most_running = None if n_jobs in (None, -1) else count
        return count

    def submit(
        self, func: _Batch, callback: Callable[[Any], None] | None = None
    ) -> concurrent.futures.Future[Any]:
        outcome: concurrent.futures.Future[Any] = concurrent.futures.Future()
        if callback is not None:
            outcome.add_done_callback(callback)
        executor = self._executor_of(getattr(callback, "parallel", None))
        self._waiting.append((executor, func, outcome))
        self._start_waiting()
        return outcome

    def retrieve_result_callback(self, out: concurrent.futures.Future[Any]) -> Any:
        return out.result().result()

    def terminate(self) -> None:
        self.reset_batch_stats()
        self.parallel = _NO_PARALLEL  # A cycle would keep the executor open after its last use.

    def abort_everything(self, ensure_ready: bool = True) -> None:
        with self._lock:
            self._waiting.clear()
            running, self._running = self._running, {}
        for future in running:
            future.cancel(force=True)

    def _start_waiting(self) -> None:
        while True:
            with self._lock:
                if not self._waiting or len(self._running) == self._most_running:
                    return
                executor, batch, outcome = self._waiting.popleft()
                try:
                    future = executor.submit(batch)
                except Exception as error:
                    failure: Exception | None = error
                else:
                    failure = None
                    self._running[future] = outcome
            # joblib's callback takes a lock of its own, so it must not run under this one.
            if failure is not None:
                outcome.set_exception(failure)
            else:
                future.add_done_callback(self._on_done)

    def _on_done(self, future: Any) -> None:
        with self._lock:
            outcome = self._running.pop(future, None)
        if outcome is not None:
            self._start_waiting()
            outcome.set_result(future)


joblib.register_parallel_backend("rota", Backend)
