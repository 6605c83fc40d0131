"""The executor behaves as the standard library's do, and each call is a task."""

import concurrent.futures
import functools
import itertools
import linecache
import os
import signal
import subprocess
import threading
import time
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path

import pytest
from support import at_gate, is_alive, open_gate, pid_at_gate, run_script, start_script, wait_until

import rota


def test_it_takes_lambdas_closures_partials_and_keywords(pool):
    offset = 5
    futures = [
        pool.submit(lambda x: x + offset, 1),
        pool.submit(functools.partial(pow, 2), 10),
        pool.submit(dict, fn=1, self=2),
    ]
    assert isinstance(pool, concurrent.futures.Executor)
    assert all(isinstance(future, concurrent.futures.Future) for future in futures)
    assert concurrent.futures.wait(futures).not_done == set()
    assert [future.result() for future in futures] == [6, 1024, {"fn": 1, "self": 2}]


def test_a_call_is_listed_with_its_name_options_and_output(pool, instance):
    def greet(name):
        print("hello", name)
        os.write(2, b"a warning\n")
        return os.environ["ROTA_JOB_ID"], os.environ["COLOUR"]

    future = pool.options(mem="200M", time="1m", env={"COLOUR": "red"}).submit(greet, "you")
    assert future.result() == (future.id, "red")
    (row,) = instance.rows("show", future.id)
    assert (row["name"], row["state"], row["mem"]) == ("greet", "completed", 200 << 20)
    assert row["function"].endswith("<locals>.greet")
    assert instance.run("logs", future.id) == "hello you\n"
    assert instance.run("logs", "--stderr", future.id) == "a warning\n"


def test_map_is_one_array_with_its_results_in_order(pool, instance):
    results = pool.map(lambda x, y: (x * y, os.environ["ROTA_INDEX"]), range(500), range(600))
    assert list(results) == [(x * x, str(x)) for x in range(500)]
    assert [row["id"] for row in instance.rows("jobs", "--all")] == [f"1_{x}" for x in range(500)]
    assert pool.future("1_7").result() == (49, "7")
    assert pool.submit(os.environ.get, "ROTA_INDEX").result() is None
    assert list(pool.map(abs, [])) == []


def test_map_raises_at_the_failed_item_and_cancels_the_rest(pool, instance):
    def invert(x):
        return 1 / x if x < 5 else at_gate("late")

    results = pool.map(invert, [1, 0, *range(5, 50)])
    assert next(results) == 1
    with pytest.raises(ZeroDivisionError):
        next(results)
    wait_until(lambda: len(instance.rows("jobs", "--state=cancelled")) >= 43)
    open_gate("late")


def test_map_has_a_timeout_and_a_buffer(pool):
    with pytest.raises(concurrent.futures.TimeoutError):
        next(pool.map(at_gate, ["slow"], timeout=0.05))
    endless = pool.map(lambda x: -x, itertools.count(), buffersize=3)
    assert list(itertools.islice(endless, 5)) == [0, -1, -2, -3, -4]


def test_an_exception_comes_back_with_its_traceback(pool, instance):
    class Picky(Exception):
        def __init__(self, code, place):
            super().__init__(f"code {code} in {place}")
            self.code = code

    def fail_deep_inside():
        raise Picky(7, "town")

    future = pool.submit(fail_deep_inside)
    error = future.exception()
    assert (type(error), str(error), error.code) == (Picky, "code 7 in town", 7)
    assert "fail_deep_inside" in str(error.__cause__)
    assert "code 7 in town" in instance.run("logs", "--stderr", future.id)
    assert "code 7 in town" in instance.run("why", future.id)
    assert isinstance(pool.submit(exit, 3).exception(), SystemExit)


def test_retries_apply_to_exceptions(pool):
    def third_time_lucky():
        return 1 / (int(os.environ["ROTA_ATTEMPT"]) // 3)

    assert pool.options(retries=2).submit(third_time_lucky).result() == 1
    assert isinstance(pool.options(retries=1).submit(third_time_lucky).exception(), ArithmeticError)


def test_futures_among_the_arguments_are_dependencies(pool):
    first = pool.submit(at_gate, "a")
    nested = pool.submit(lambda tree, again: (tree, again), {"k": [first, 2]}, again=first)
    mapped = pool.map(lambda x, n: x * n, itertools.repeat(first), range(3))
    each = pool.map(len, [first, "four"])
    assert pool.client.job(nested).why().reason == "dependency"
    open_gate("a")
    assert nested.result() == ({"k": ["a", 2]}, "a")
    assert (list(mapped), list(each)) == (["", "a", "aa"], [1, 4])
    assert pool.submit(str.upper, first).result() == "A"


def test_a_failed_dependency_fails_its_dependants_and_is_their_cause(pool):
    future = pool.submit(lambda: at_gate("a") / 0)
    for _ in range(3):
        future = pool.submit(abs, future)
    assert future.id == "4"
    open_gate("a")
    error = future.exception()
    assert (type(error), error.state, error.reason) == (rota.TaskFailed, "cancelled", "dependency")
    assert isinstance(error.__cause__, TypeError)


def test_cancel_stops_only_a_waiting_call_unless_it_is_forced(pool, instance):
    whole = pool.options(cpus=2)
    running, waiting = whole.submit(at_gate, "a"), whole.submit(at_gate, "b")
    pid = pid_at_gate("a")
    wait_until(running.running)
    assert not waiting.running()
    assert not running.cancel()
    assert waiting.cancel()
    assert running.cancel(force=True)
    assert concurrent.futures.wait([running, waiting]).not_done == set()
    with pytest.raises(concurrent.futures.CancelledError):
        running.result()
    wait_until(lambda: not is_alive(pid))
    wait_until(
        lambda: [row["state"] for row in instance.rows("jobs", "--all")] == ["cancelled"] * 2
    )
    assert not Path("b.pid").exists()


def test_a_call_that_a_user_cancels_says_so(pool, instance):
    future = pool.options(hold=True).submit(abs, 1)
    instance.run("cancel", future.id)
    assert (future.exception().state, future.exception().reason) == ("cancelled", "user")


def test_shutdown_can_cancel_what_waits_and_takes_no_more(instance):
    pool = rota.Executor(dir=instance.dir, cpus=2)
    futures = [pool.submit(at_gate, "a"), *(pool.submit(abs, n) for n in range(50))]
    pid_at_gate("a")
    pool.shutdown(wait=False, cancel_futures=True)
    open_gate("a")
    pool.shutdown()
    assert futures[0].result(0) == "a"
    assert all(future.cancelled() for future in futures[1:])
    with pytest.raises(RuntimeError, match="after shutdown"):
        pool.submit(abs, 1)


def test_the_result_of_options_waits_only_for_its_own_calls(pool):
    slow = pool.submit(at_gate, "a")
    with pool.options(name="quick") as quick:
        future = quick.submit(abs, -1)
    assert (future.done(), slow.done()) == (True, False)
    assert pool.submit(abs, -2).result() == 2


def test_options_add_to_earlier_ones_or_take_them_away(pool):
    def read():
        return os.getenv("A"), os.getenv("B")

    both = pool.options(env={"A": 1}).options(env={"B": 2})
    assert both.submit(read).result() == ("1", "2")
    assert both.options(env=None).submit(read).result() == (None, None)


def test_a_failed_initializer_breaks_the_executor(instance):
    with rota.Executor(dir=instance.dir, initializer=int, initargs=["x"]) as pool:
        first = pool.submit(abs, 1)
        assert isinstance(first.exception(), BrokenProcessPool)
        assert isinstance(first.exception().__cause__, ValueError)
        with pytest.raises(BrokenProcessPool):
            pool.submit(abs, 1)


def test_a_private_instance_ends_with_the_executor(tmp_path):
    with rota.Executor() as pool:
        pid = pool.submit(os.getpid).result()
        scheduler = pool.client.status().pid
        too_large = pool.options(cpus=10_000).submit(abs, 1)
        fits = pool.submit(abs, -1)
    assert isinstance(too_large.exception(), rota.InputError)
    assert fits.result() == 1
    assert not is_alive(scheduler)
    wait_until(lambda: not is_alive(pid) and not any((tmp_path / "tmpdir").iterdir()))


def test_a_program_waits_for_its_calls_before_it_exits():
    run_script("import pathlib, rota; rota.Executor().submit(pathlib.Path('done').touch)")
    assert Path("done").exists()


@pytest.mark.parametrize(
    "waiting",
    [
        "with pool: time.sleep(100)",
        "with pool: pass",
        "futures[0].result()",
        "concurrent.futures.wait(futures)",
    ],
)
def test_ctrl_c_cancels_the_calls(instance, waiting):
    script = start_script(
        f"""
        import concurrent.futures, signal, sys, time, rota
        signal.signal(signal.SIGINT, signal.default_int_handler)
        pool = rota.Executor(dir=sys.argv[1])
        futures = [pool.submit(time.sleep, 100) for _ in range(5)]
        futures[-1].id
        {waiting}
        """,
        instance.dir,
    )
    wait_until(lambda: len(instance.rows("jobs", "--state=running")) == 2)
    wait_until(lambda: "S" in Path(f"/proc/{script.pid}/stat").read_text().split()[2])
    script.send_signal(signal.SIGINT)
    script.communicate(timeout=60)
    assert script.returncode != 0
    wait_until(
        lambda: [row["state"] for row in instance.rows("jobs", "--all")] == ["cancelled"] * 5
    )


@pytest.mark.parametrize(
    "waiting",
    ["asyncio.run(in_a_task())", "exit_on_ctrl_c()", "in_a_thread()", "in_a_thread_pool()"],
)
def test_one_ctrl_c_cancels_a_call_that_the_program_waits_for_in_another_way(instance, waiting):
    script = start_script(
        f"""
        import asyncio, concurrent.futures, signal, sys, threading, time, rota
        signal.signal(signal.SIGINT, signal.default_int_handler)
        pool = rota.Executor(dir=sys.argv[1])
        future = pool.submit(time.sleep, 100)
        def idle():
            print(future.id, flush=True)
            while True:
                time.sleep(0.01)
        async def in_a_task():
            with pool:
                print(future.id, flush=True)
                await asyncio.wrap_future(future)
        def exit_on_ctrl_c():
            with pool:
                try:
                    idle()
                except KeyboardInterrupt:
                    sys.exit(1)
        def in_a_thread():
            threading.Thread(target=future.exception).start()
            idle()
        def in_a_thread_pool():
            threads = concurrent.futures.ThreadPoolExecutor()
            threads.submit(future.exception)
            idle()
        {waiting}
        """,
        instance.dir,
    )
    script.stdout.readline()
    wait_until(lambda: instance.rows("jobs", "--state=running"))
    script.send_signal(signal.SIGINT)
    script.communicate(timeout=60)
    wait_until(lambda: instance.rows("jobs", "--all")[0]["state"] == "cancelled")


def test_many_threads_may_submit_and_callbacks_may_too(pool):
    chained = concurrent.futures.Future()
    pool.submit(abs, -1).add_done_callback(lambda _: chained.set_result(pool.submit(abs, -2).id))
    sums = []

    def work(start):
        futures = [pool.submit(abs, -n) for n in range(start, start + 200)]
        sums.append(sum(one.result() for one in concurrent.futures.as_completed(futures)))

    threads = [threading.Thread(target=work, args=(200 * n,)) for n in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert sum(sums) == sum(range(800))
    assert pool.future(chained.result(60)).result() == 2


def test_a_call_may_use_an_executor_of_its_own(pool):
    def outer():
        with rota.Executor(cpus=0.5) as inner:
            return sum(inner.map(abs, range(-3, 0)))

    assert pool.submit(outer).result() == 6


def test_a_call_has_its_own_time_limit(pool):
    late = pool.options(time="200ms").submit(time.sleep, 100)
    assert (late.exception().state, late.exception().reason) == ("timeout", "time-limit")


def test_ctrl_c_while_the_scheduler_is_away_needs_only_a_second_one(instance):
    script = start_script(
        """
        import signal, sys, time, rota
        signal.signal(signal.SIGINT, signal.default_int_handler)
        with rota.Executor(dir=sys.argv[1]) as pool:
            future = pool.submit(time.sleep, 100)
            print(future.id, flush=True)
            future.result()
        """,
        instance.dir,
        stderr=subprocess.PIPE,
    )
    script.stdout.readline()
    instance.crash()
    assert "waiting for the instance" in script.stderr.readline()
    script.send_signal(signal.SIGINT)
    assert "waiting for the instance" in script.stderr.readline()
    script.send_signal(signal.SIGINT)
    assert "may be left running" in script.communicate(timeout=30)[1]
    instance.start()


def test_a_refusal_reaches_a_detached_executors_user_and_its_callbacks_may_cancel(instance):
    def submit_three():
        with rota.Executor(dir=instance.dir, detach=True, hold=True) as pool:
            futures.append(pool.options(after_ok=99_999).submit(abs, 1))
            futures.extend(pool.submit(abs, n) for n in range(2))
            futures[0].add_done_callback(lambda _: [one.cancel() for one in futures])

    futures = []
    with pytest.raises(rota.InputError, match="99999"):
        submit_three()
    wait_until(lambda: futures[1].cancelled() and futures[2].cancelled())


def test_a_thread_that_a_call_leaves_at_work_ends_with_its_interpreter(pool):
    def leave_thread():
        def spin():
            while True:
                pass

        threading.Thread(target=spin, daemon=True).start()
        return os.getpid()

    pid = pool.submit(leave_thread).result()
    wait_until(lambda: not is_alive(pid), seconds=25)


def test_a_traceback_has_the_lines_of_a_notebooks_cell(pool, monkeypatch):
    source = "def bad():\n    return 1 / 0\n"
    monkeypatch.setitem(linecache.cache, "<cell 3>", (0, None, source.splitlines(True), "<cell 3>"))
    namespace = {"__name__": "__main__"}
    exec(compile(source, "<cell 3>", "exec"), namespace)
    cause = str(pool.submit(namespace["bad"]).exception().__cause__)
    assert '"<cell 3>", line 2, in bad\n    return 1 / 0\n' in cause


def test_fail_fast_raises_the_error_that_has_stopped_the_map(pool):
    with pytest.raises(ZeroDivisionError):
        list(pool.options(fail_fast=True).map(lambda x: time.sleep(x) or 1 / x, [1000, 0, 1000]))


def test_max_running_holds_for_a_map_of_separate_jobs_or_is_refused(pool):
    def span(_):
        began = time.time()
        time.sleep(0.05)
        return began, time.time()

    single = pool.options(max_running=1)
    spans = list(single.map(span, range(4), buffersize=4))
    assert all(earlier[1] <= later[0] for earlier, later in zip(spans, spans[1:]))
    with pytest.raises(rota.InputError, match="different futures"):
        single.map(span, [pool.submit(int), pool.submit(int)])
