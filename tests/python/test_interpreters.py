"""Interpreters stay warm, and no call suffers from another that has used the same one."""

import ctypes
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support import ROTA, at_gate, is_alive, open_gate, pid_at_gate, wait_until

import rota


def pid_in(pool):
    return pool.submit(os.getpid).result()


def test_an_interpreter_is_reused_only_for_the_same_folder_and_environment(pool, monkeypatch):
    Path("other").mkdir()
    first = pid_in(pool)
    assert pid_in(pool.options(time="1m", priority=3)) == first
    others = [pid_in(pool.options(env="A=1")), pid_in(pool.options(cwd="other"))]
    monkeypatch.setenv("B", "2")
    assert pool.submit(os.getenv, "B").result() == "2"
    others.append(pid_in(pool))
    monkeypatch.delenv("B")
    assert len({first, *others}) == 4
    assert pid_in(pool) == first


def test_a_later_executor_sees_an_edited_module(instance, monkeypatch):
    monkeypatch.syspath_prepend(".")
    for text in ("1", "22"):
        Path("edited.py").write_text(f"value = {text}")
        with rota.Executor(dir=instance.dir) as pool:
            assert pool.submit(lambda: __import__("edited").value).result() == int(text)


def test_each_call_has_its_own_output_folder_and_variables(pool, instance):
    def meddle(number):
        found = os.getcwd(), os.getenv("LEFT"), subprocess.getoutput("echo $ROTA_JOB_ID")
        os.chdir("/")
        os.environ["LEFT"] = "over"
        print(number, end="")
        ctypes.CDLL(None).printf(b" from C")
        sys.stdout = None
        assert os.umask(0o777) != 0o777
        return os.getpid(), found

    pids = set()
    for number in range(3):
        future = pool.submit(meddle, number)
        pid, found = future.result()
        pids.add(pid)
        assert found == (os.getcwd(), None, future.id)
        assert instance.run("logs", future.id) == f"{number} from C"
    assert len(pids) == 1


def test_no_call_sees_what_another_has_changed_of_its_function(pool):
    total, seen = 0, []

    def by_cell(_):
        nonlocal total
        total += 1
        return total

    def by_global(_):
        globals()["count"] = globals().get("count", 0) + 1
        return globals()["count"]

    for function in (by_cell, by_global, lambda x: seen.append(x) or len(seen)):
        assert list(pool.map(function, range(20))) == [1] * 20


def test_output_goes_to_each_calls_file(pool):
    assert list(pool.options(output="logs/%a.txt").map(print, "abc")) == [None] * 3
    assert [Path(f"logs/{n}.txt").read_text() for n in range(3)] == ["a\n", "b\n", "c\n"]


def test_much_output_does_not_block_a_call(pool, instance):
    future = pool.submit(lambda: sys.stdout.write("x" * 3_000_000))
    assert future.result() == len(instance.run("logs", future.id))


@pytest.mark.parametrize(
    ("crash", "reason", "exit_code"),
    [
        (lambda: os.kill(os.getpid(), signal.SIGSEGV), "signal", 139),
        (lambda: os._exit(0), "exit-code", 1),
        (lambda: os._exit(9), "exit-code", 9),
    ],
)
def test_a_crash_fails_only_its_own_call(pool, crash, reason, exit_code):
    futures = [pool.submit(crash) if n == 100 else pool.submit(abs, n) for n in range(200)]
    error = futures.pop(100).exception()
    assert (type(error), error.reason, error.exit_code) == (rota.TaskFailed, reason, exit_code)
    assert [future.result() for future in futures] == [*range(100), *range(101, 200)]


def test_an_interpreter_that_dies_while_idle_costs_no_call(pool):
    pid = pid_in(pool)
    os.kill(pid, signal.SIGKILL)
    wait_until(lambda: not is_alive(pid))
    assert pid_in(pool) != pid


@pytest.mark.parametrize("cgroup", [[], ["--cgroup=none"]])
def test_each_call_has_its_own_memory_limit(cluster, cgroup):
    def fill(megabytes):
        data = bytearray(b"x") * (megabytes << 20)
        if megabytes > 250:
            time.sleep(0.5)
        return len(data) >> 20

    def leak():
        sys.leaked = bytearray(b"x") * (150 << 20)

    cluster.start("--cpus=1", *cgroup)
    with rota.Executor(dir=cluster.dir, mem="200M") as pool:
        assert pool.options(mem="600M").submit(fill, 300).result() == 300
        assert pool.submit(fill, 400).exception().reason == "out-of-memory"
        assert pool.submit(fill, 1).result() == 1
        pool.submit(leak).result()
        assert pool.submit(lambda: hasattr(sys, "leaked")).result() is False


def test_each_call_reports_its_own_use(pool, instance):
    def spin():
        data = bytearray(b"x") * (100 << 20)
        began = time.process_time()
        while time.process_time() < began + 0.3:
            pass
        return len(data)

    pid_in(pool)
    heavy = pool.submit(spin)
    heavy.result()
    light = pool.submit(time.sleep, 0.1)
    light.result()
    first, second = instance.rows("jobs", heavy.id, light.id)
    assert first["cpu_time"] >= 0.3 > second["cpu_time"]
    assert first["peak_mem"] >= 100 << 20 > second["peak_mem"]


def test_no_process_outlives_its_call(pool):
    def leave_behind():
        return int(subprocess.getoutput("setsid sleep 1000 >/dev/null 2>&1 & echo $!"))

    assert not is_alive(pool.submit(leave_behind).result())


def test_a_fork_does_not_answer_for_its_call(pool):
    def fork():
        if pid := os.fork():
            os.waitpid(pid, 0)
        return pid > 0

    assert [pool.submit(fork).result() for _ in range(3)] == [True] * 3


def test_pinned_calls_get_their_own_cores(pool):
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("needs two cores")
    pinned = pool.options(cpus=1)
    for _ in range(2):
        blocker = pinned.submit(at_gate, "a")
        pid = pid_at_gate("a")
        cores = pinned.submit(os.sched_getaffinity, 0).result()
        assert len(cores) == 1
        assert cores.isdisjoint(os.sched_getaffinity(pid))
        blocker.cancel(force=True)
        wait_until(lambda pid=pid: not is_alive(pid))
        Path("a.pid").unlink()


def test_an_idle_interpreter_leaves_by_itself(pool):
    pid = pid_in(pool)
    assert is_alive(pid)
    wait_until(lambda: not is_alive(pid))
    assert pid_in(pool) != pid


def test_an_idle_interpreter_leaves_before_its_gpu_goes_to_another_task(cluster):
    cluster.start("--cpus=2", "--gpus=1")
    with rota.Executor(dir=cluster.dir, gpus=1) as pool:
        pid = pid_in(pool)
        cluster.run("run", "--", "true")
        assert pid_in(pool) == pid
        cluster.run("run", "--gpus=0.5", "--", "test", "!", "-e", f"/proc/{pid}")
        pid = pid_in(pool)
        assert pool.options(env="A=1").submit(is_alive, pid).result() is False


def test_an_idle_interpreter_gives_its_gpu_to_another_instance(cluster, monkeypatch):
    gpu = f"GPU-{os.urandom(8).hex()}"
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", gpu)
    cluster.start("--cpus=2")
    with rota.Executor(dir=cluster.dir, gpus=1) as pool:
        pid = pid_in(pool)
        assert pid_in(pool) == pid
        other = [ROTA, "run", "--private", "--gpus=1", "--", "test", "!", "-e", f"/proc/{pid}"]
        subprocess.run(other, check=True, timeout=25)
        assert pool.submit(os.getenv, "CUDA_VISIBLE_DEVICES").result() == gpu


def test_interpreters_end_with_their_worker(cluster):
    cluster.start("--no-worker", "--listen=127.0.0.1:0")
    worker = cluster.add_worker("w", "--cpus=2")
    with rota.Executor(dir=cluster.dir) as pool:
        busy = pool.submit(at_gate, "a")
        pids = [pid_at_gate("a"), pid_in(pool)]
        worker.kill()
        wait_until(lambda: not any(map(is_alive, pids)))
        open_gate("a")
        cluster.run("preset", "use", "easy", "--set", "worker-timeout=1s")
        cluster.add_worker("next", "--cpus=1")
        assert busy.result() == "a"


def test_a_call_may_stage_files(pool):
    Path("in.txt").write_text("abc")
    staged = pool.options(stage_in="in.txt", stage_out="out.txt")

    def shout():
        Path("out.txt").write_text(Path("in.txt").read_text().upper())
        return os.getcwd(), bytes(1 << 20)

    folder, data = staged.submit(shout).result()
    assert (folder != os.getcwd(), len(data), Path("out.txt").read_text()) == (True, 1 << 20, "ABC")
