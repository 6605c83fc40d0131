"""joblib, scikit-learn, asyncio and Dask run on the executor, as the manual shows."""

import asyncio
import gc
import os
import re
import threading
import time
from pathlib import Path

import dask.array
import joblib
import numpy as np
import pytest
from sklearn.datasets import load_digits
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC
from support import at_gate, open_gate, pid_at_gate, run_script, wait_until

import rota.joblib

PROJECT = Path(__file__).parents[2]


def test_a_grid_search_gives_the_same_scores(instance):
    data = load_digits(n_class=4, return_X_y=True)

    def scores(n_jobs):
        search = GridSearchCV(SVC(), {"C": [0.01, 1], "gamma": [1e-2, 1e-4]}, cv=3, n_jobs=n_jobs)
        return search.fit(*data).cv_results_["mean_test_score"].tolist()

    with joblib.parallel_config(backend="rota", dir=instance.dir):
        through_rota = scores(-1)
    assert through_rota == scores(None)
    assert len(set(through_rota)) > 1
    assert {row["name"] for row in instance.rows("jobs", "--all")} == {"joblib"}


def test_n_jobs_limits_the_calls_that_run_at_once(pool):
    def span():
        began = time.time()
        time.sleep(0.05)
        return began, time.time()

    with joblib.parallel_config(backend="rota", executor=pool, cpus=0.25):
        spans = joblib.Parallel(n_jobs=2, batch_size=1)(joblib.delayed(span)() for _ in range(12))
    assert max(sum(a <= began < b for a, b in spans) for began, _ in spans) <= 2


def test_joblib_raises_a_calls_error_and_stops_the_rest(instance):
    with joblib.parallel_config(backend="rota", dir=instance.dir):
        calls = [joblib.delayed(int)("x"), *(joblib.delayed(time.sleep)(1000) for _ in range(9))]
        with pytest.raises(ValueError, match="invalid literal"):
            joblib.Parallel()(calls)
        pids = joblib.Parallel(return_as="generator")(joblib.delayed(os.getpid)() for _ in range(3))
        assert os.getpid() not in list(pids)
    assert instance.rows("jobs") == []


def test_joblib_writes_to_a_shared_memmap_and_gives_each_call_the_whole_time_limit(pool, instance):
    def write(array, place):
        array[place] = place + 1

    array = np.memmap("output", dtype=int, shape=100, mode="w+")
    with joblib.parallel_config(backend="rota", executor=pool, time="1m"):
        joblib.Parallel(2)(joblib.delayed(write)(array, place) for place in range(100))
    assert array.tolist() == list(range(1, 101))
    assert len(instance.rows("jobs", "--all")) == 100


def test_joblib_takes_the_keywords_of_parallel_too(instance):
    read = [joblib.delayed(os.getenv)(name) for name in ("ROTA_CPUS", "PREPARED")]
    with joblib.parallel_config(backend="rota", dir=instance.dir):
        assert joblib.Parallel(cpus=2)(read) == ["2", None]
        assert joblib.Parallel(initializer=lambda: os.environ.update(PREPARED="yes"))(read) == [
            "1",
            "yes",
        ]
        assert joblib.Parallel()(read) == ["1", None]
    with pytest.raises(rota.InputError, match="cpsu"):
        joblib.Parallel(backend="rota", dir=instance.dir, cpsu=2)(read)


def test_overlapping_parallels_of_one_block_keep_their_own_keywords(instance):
    read = joblib.delayed(os.getenv)("WHOSE")
    with joblib.parallel_config(backend="rota", dir=instance.dir):
        outer = joblib.Parallel(n_jobs=2, return_as="generator", env={"WHOSE": "a"})([read] * 300)
        seen = [next(outer)]
        assert joblib.Parallel(n_jobs=2, env={"WHOSE": "b"})([read] * 2) == ["b"] * 2
        assert [*seen, *outer] == ["a"] * 300


def test_a_joblib_block_closes_its_executor_without_a_garbage_collection(instance):
    others = set(threading.enumerate())
    gc.disable()
    try:
        with joblib.parallel_config(backend="rota", dir=instance.dir):
            assert joblib.Parallel()(joblib.delayed(abs)(n) for n in (-1, -2)) == [1, 2]
            assert set(threading.enumerate()) - others
        wait_until(lambda: set(threading.enumerate()) <= others, seconds=30)
    finally:
        gc.enable()


def test_asyncio(pool):
    async def main():
        loop = asyncio.get_running_loop()
        slow = pool.submit(time.sleep, 1000)
        with pytest.raises(asyncio.TimeoutError):
            await asyncio.wait_for(
                asyncio.wrap_future(pool.options(hold=True).submit(abs, 1)), 0.01
            )
        assert slow.cancel(force=True)
        return await asyncio.gather(
            loop.run_in_executor(pool, pow, 2, 5), asyncio.wrap_future(pool.submit(bytes, 100_000))
        )

    assert asyncio.run(main()) == [32, bytes(100_000)]


def test_an_asyncio_timeout_cancels_only_the_calls_of_its_own_block(pool, instance):
    async def request():
        with pool.options(name="request") as own:
            await asyncio.wrap_future(own.submit(at_gate, "request"))

    async def give_up():
        task = asyncio.ensure_future(request())
        await asyncio.to_thread(pid_at_gate, "request")
        await asyncio.wait_for(task, 0.01)

    other = pool.submit(at_gate, "other")
    with pytest.raises(asyncio.TimeoutError):
        asyncio.run(give_up())
    open_gate("other")
    assert other.result() == "other"
    assert [row["state"] for row in instance.rows("jobs", "--all")] == ["completed", "cancelled"]


def test_asyncio_gets_the_error_of_a_large_result_that_cannot_be_read(pool, instance):
    future = pool.submit(bytes, 100_000)
    future.exception()
    instance.run("purge", "--all")

    async def main():
        return await asyncio.wait_for(asyncio.wrap_future(future), 60)

    with pytest.raises(rota.Error, match="purged"):
        asyncio.run(main())


def test_dask(pool, instance):
    array = dask.array.arange(1_000_000, chunks=100_000)
    assert (array * 2).sum().compute(scheduler=pool) == 999_999_000_000
    assert len(instance.rows("jobs", "--all")) >= 10


@pytest.mark.parametrize("page", ["README.md", "docs/guides/python.md"])
def test_the_manuals_examples_print_what_they_say(instance, monkeypatch, page):
    monkeypatch.setenv("ROTA_DIR", str(instance.dir))
    blocks = re.findall(r"```python\n(.*?)```", (PROJECT / page).read_text(), re.DOTALL)
    program = "\n".join(blocks)
    expected = re.findall(r"^\s*print\(.*\)\s+# (.*)$", program, re.MULTILINE)
    assert expected
    assert run_script(program).splitlines() == expected
