"""Importing this module gives joblib, and so scikit-learn, the backend `rota`."""

from __future__ import annotations

import collections
import concurrent.futures
import functools
import sys
import threading
from typing import Any, Callable

import joblib
from joblib._memmapping_reducer import _get_backing_memmap, _reduce_memmap_backed
from joblib.parallel import AutoBatchingMixin, ParallelBackendBase

from rota._executor import Executor
from rota._future import Future

_Batch = Callable[[], Any]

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
        self._options = {"name": "joblib", **options}
        self._options_of_parallel: dict[str, Any] = {}
        self._lock = threading.RLock()
        # joblib hands out more batches than `n_jobs`, and the surplus waits here.
        self._waiting: collections.deque[tuple[_Batch, concurrent.futures.Future[Any]]]
        self._waiting = collections.deque()
        self._running: dict[Future[Any], concurrent.futures.Future[Any]] = {}
        """This has, for the future of each call, the one that joblib was given."""
        self._most_running: int | None = None

    @functools.cached_property
    def _executor(self) -> Executor:
        options = self._options | self._options_of_parallel
        executor = self._given.options(**options) if self._given else Executor(**options)
        executor._reduce = _reduce_mapped_array
        return executor

    def compute_batch_size(self) -> int:
        # A user means the time limit for one call, and a batch would share it.
        return 1 if self._executor._options.get("time") else int(super().compute_batch_size())

    def effective_n_jobs(self, n_jobs: int | None) -> int:
        if n_jobs == 0:
            raise ValueError("n_jobs == 0 in Parallel has no meaning")
        if n_jobs is not None and n_jobs > 0:
            return n_jobs
        # With 1, joblib would run everything in this process.
        return max(self._executor._max_workers + 1 + (n_jobs or -1), 2)

    def configure(self, n_jobs: int | None = -1, parallel: Any = None, **keywords: Any) -> int:
        self.parallel = parallel
        options = {name: value for name, value in keywords.items() if name not in _JOBLIBS_KEYWORDS}
        before, self._options_of_parallel = self._options_of_parallel, options
        if options.keys() != before.keys() or any(
            options[name] is not before[name] for name in options
        ):
            self.__dict__.pop("_executor", None)
        count = self.effective_n_jobs(n_jobs)
        self._most_running = None if n_jobs in (None, -1) else count
        return count

    def submit(
        self, func: _Batch, callback: Callable[[Any], None] | None = None
    ) -> concurrent.futures.Future[Any]:
        outcome: concurrent.futures.Future[Any] = concurrent.futures.Future()
        if callback is not None:
            outcome.add_done_callback(callback)
        self._waiting.append((func, outcome))
        self._start_waiting()
        return outcome

    def retrieve_result_callback(self, out: concurrent.futures.Future[Any]) -> Any:
        return out.result().result()

    def terminate(self) -> None:
        self.reset_batch_stats()
        self.parallel = None  # That cycle would keep the executor open after its last use.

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
                batch, outcome = self._waiting.popleft()
                try:
                    future = self._executor.submit(batch)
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
