"""Measures `rota.Executor` on 2 slots. `./dev bench python` runs this in an empty folder.

The arguments name the peers that may run too. The function is of `__main__`, so Rota pickles it by
value at each `submit`, while `ProcessPoolExecutor` sends only its name.
"""

import concurrent.futures
import contextlib
import itertools
import logging
import statistics
import subprocess
import sys
import time
from pathlib import Path

import rota

CALLS = 20_000
ROUNDS = 5
MEGABYTE = 1e6


def nothing(*_):
    pass


class OfExecutor:
    calls = CALLS

    def __init__(self, pool):
        self.pool = pool

    def submit_each(self, count):
        for future in [self.pool.submit(nothing) for _ in range(count)]:
            future.result()

    def map(self, count):
        list(self.pool.map(nothing, range(count)))

    def one(self):
        self.pool.submit(nothing).result()


class OfRay:
    calls = CALLS
    map = None

    def __init__(self, stack):
        import ray

        ray.init(num_cpus=2, include_dashboard=False, logging_level=logging.ERROR)
        stack.callback(ray.shutdown)
        self.get, self.call = ray.get, ray.remote(nothing).remote

    def submit_each(self, count):
        self.get([self.call() for _ in range(count)])

    def one(self):
        self.get(self.call())


class OfDask:
    calls = CALLS // 10

    def __init__(self, stack):
        from distributed import Client

        self.client = stack.enter_context(
            Client(n_workers=2, threads_per_worker=1, dashboard_address=None, host="127.0.0.1")
        )

    def submit_each(self, count):
        self.client.gather([self.client.submit(nothing, pure=False) for _ in range(count)])

    def map(self, count):
        self.client.gather(self.client.map(nothing, range(count), pure=False))

    def one(self):
        self.client.submit(nothing, pure=False).result()


def seconds_for(work, *arguments):
    began = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - began


@contextlib.contextmanager
def instance(name, **options):
    client = rota.Client(dir=name).start(**options)
    try:
        yield client
    finally:
        client.stop()


def measure_once(make):
    """Returns the calls a second by `submit` and by `map`, and the seconds of a single call."""
    with contextlib.ExitStack() as stack:
        contender = make(stack)
        contender.submit_each(200)
        count = contender.calls
        return (
            count / seconds_for(contender.submit_each, count),
            count / seconds_for(contender.map, count) if contender.map else None,
            statistics.median(seconds_for(contender.one) for _ in range(300)),
        )


def race(peers):
    def of_rota(stack):
        name = f"race-{time.monotonic_ns()}"
        stack.enter_context(instance(name, cpus=2))
        return OfExecutor(stack.enter_context(rota.Executor(dir=name)))

    def of_pool(stack):
        return OfExecutor(stack.enter_context(concurrent.futures.ProcessPoolExecutor(2)))

    makers = {"ProcessPoolExecutor": of_pool, "rota.Executor": of_rota}
    makers |= {name: make for name, make in {"Ray": OfRay, "Dask": OfDask}.items() if name in peers}
    # Each contender runs alone, since an idle Ray or Dask would take the others' CPU time.
    rounds = [{name: measure_once(make) for name, make in makers.items()} for _ in range(ROUNDS)]
    medians = {
        name: [
            statistics.median(column) if column[0] else None
            for column in zip(*(one[name] for one in rounds))
        ]
        for name in makers
    }
    print(f"An empty function on 2 slots, journal on, in turn, median of {ROUNDS}")
    base = medians["ProcessPoolExecutor"]
    for name, (each, mapped, one) in medians.items():
        by_map = f"{mapped:,.0f} a second ({mapped / base[1]:.2f} x)" if mapped else "none"
        print(
            f"{name}: submit {each:,.0f} a second ({each / base[0]:.2f} x), map {by_map}, "
            f"one at a time {1e3 * one:.2f} ms"
        )
    if "Dask" in medians:
        ratio = medians["rota.Executor"][2] / medians["Dask"][2]
        print(f"One call at a time takes {ratio:.2f} of Dask's time")


def share_an_array():
    import numpy as np

    array = np.arange((100 << 20) // 8)
    program = rota._native.library_folder() / "rotad"
    with instance("shared", no_worker=True, listen="127.0.0.1:0") as client:
        command = [program, "worker", "--access=shared/access", "--cpus=1", "--workdir=."]
        workers = [
            subprocess.Popen([*command, f"--name={name}"], stderr=subprocess.DEVNULL)
            for name in "ab"
        ]
        while len(client.workers()) < len(workers):
            time.sleep(0.01)
        began = time.perf_counter()
        with rota.Executor(dir="shared") as pool:
            futures = [pool.submit(lambda n, array: int(array[n]), n, array) for n in range(1000)]
        took = time.perf_counter() - began
        assert [future.result() for future in futures] == list(range(1000))
        copies = dict.fromkeys("ab", 0.0)
        for row in client.command("show", *futures):
            copies[row["workers"][0]] += row["transfers"]["fetched"] / array.nbytes
    for worker in workers:
        worker.wait()
    print(f"1,000 calls that share an array of 100M: {took:.1f} s; copies by worker: {copies}")


def resident_megabytes(pid):
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition("VmRSS:")[2].split()[0]) * 1024 / MEGABYTE


def with_descendants(pid):
    files = Path(f"/proc/{pid}/task").glob("*/children")
    children = [int(child) for file in files for child in file.read_text().split()]
    return [pid, *(one for child in children for one in with_descendants(child))]


def run_a_million(how):
    count = 1_000_000
    with instance(f"million-{how}", cpus=2) as client:
        scheduler, worker = client.status().pid, client.workers()[0].pid
        samples, ends = [], itertools.count()

        def sample():
            workers = sum(map(resident_megabytes, with_descendants(worker)))
            samples.append(f"{resident_megabytes(scheduler):.0f}/{workers:.0f}")

        def note_end(_):
            if next(ends) % (count // 10) == count // 20:
                sample()

        began = time.perf_counter()
        with rota.Executor(dir=f"million-{how}") as pool:
            if how == "map":
                for result in pool.map(nothing, range(count)):
                    note_end(result)
            else:
                for number in range(count):
                    pool.submit(nothing, number).add_done_callback(note_end)
        took = time.perf_counter() - began
    print(f"1,000,000 calls by {how}: {took:.0f} s")
    print("  MB in the scheduler/the worker with its interpreters, at each tenth:", *samples)


if __name__ == "__main__":
    race(sys.argv[1:])
    share_an_array()
    run_a_million("map")
    run_a_million("submit")
