"""Each mistake raises an error that names its cause, and the executor goes on."""

import importlib
import mmap
import pickle
import subprocess
import sys
import threading
from pathlib import Path

import pytest

import rota


def test_an_argument_or_a_function_that_cannot_be_pickled(pool, instance):
    lock = threading.Lock()
    with pytest.raises(pickle.PicklingError, match=r"arguments of abs.*_thread\.lock"):
        pool.submit(abs, [lock])
    with pytest.raises(rota.PickleError, match=r"function .*lambda.*_thread\.lock"):
        pool.map(lambda _: lock, [1])
    assert instance.rows("jobs", "--all") == []


def test_a_result_or_an_exception_that_cannot_be_pickled(pool):
    def raise_a_lock():
        raise KeyError(threading.Lock())

    with pytest.raises(rota.PickleError, match=r"the result.*_thread\.lock"):
        pool.submit(lambda: threading.Lock()).result()
    with pytest.raises(rota.RemoteError, match=r"KeyError.*_thread\.lock"):
        pool.submit(raise_a_lock).result()


def test_a_module_that_the_worker_lacks(pool, monkeypatch):
    Path("vanishing.py").write_text("def answer(): return 42")
    monkeypatch.syspath_prepend(".")
    module = importlib.import_module("vanishing")
    Path("vanishing.py").unlink()
    with pytest.raises(ModuleNotFoundError, match=r"'vanishing' on worker .*, whose Python is /"):
        pool.submit(module.answer).result()
    with pytest.raises(ModuleNotFoundError, match="'absent' on worker"):
        pool.submit(lambda: __import__("absent")).result()


def test_a_python_of_another_version(pool, monkeypatch):
    monkeypatch.setattr(rota._calls, "PYTHON_VERSION", "3.99")
    error = pool.options(name="other").submit(abs, 1).exception()
    assert (type(error), error.reason) == (rota.TaskFailed, "launch-failed")
    assert "needs Python 3.99" in str(error)
    assert f"is Python 3.{sys.version_info.minor}" in str(error)


def test_a_python_without_cloudpickle_or_that_is_missing(pool):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "bare"], check=True)
    with pytest.raises(rota.TaskFailed, match="lacks the module cloudpickle"):
        pool.options(python="bare/bin/python").submit(abs, 1).result()
    with pytest.raises(rota.TaskFailed, match="cannot run '/no/python'"):
        pool.options(python="/no/python").submit(abs, 1).result()


def test_a_worker_that_lacks_the_submitters_python_uses_the_one_on_the_path(instance, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=":")
    monkeypatch.setattr(sys, "executable", "/elsewhere/bin/python")
    with rota.Executor(dir=instance.dir) as pool:
        assert pool.submit(abs, -1).result() == 1


def test_a_value_over_the_bound_is_refused_before_it_is_sent(pool, instance):
    def huge():
        return pickle.PickleBuffer(mmap.mmap(-1, (4 << 30) + 1))

    with pytest.raises(rota.ValueTooLarge, match=r"arguments of len.*4G"):
        pool.submit(len, huge())
    with pytest.raises(rota.ValueTooLarge, match=r"the result.*4G"):
        pool.submit(huge).result()
    assert instance.stored_values() == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"gpu": 1}, "--gpus"),
        ({"mem": 4}, "write 4M or 4G"),
        ({"nodes": 2}, "a call runs in one process"),
        ({"array": "1-3"}, "`map` makes an array"),
        ({"name": "a\0b"}, "NUL"),
        ({"max_workers": 2}, "max_running"),
    ],
)
def test_a_wrong_option(instance, options, message):
    with pytest.raises(rota.InputError, match=message):
        rota.Executor(dir=instance.dir, **options)


def test_an_id_that_is_no_calls(pool, instance):
    command = instance.run("submit", "true").strip()
    list(pool.map(abs, [1, 2]))
    for id, message in [(command, "runs a command"), (2, "such as 2_0"), (9, "9"), ("x", "'x'")]:
        with pytest.raises(rota.InputError, match=message):
            pool.future(id)


def test_an_instance_that_does_not_run(tmp_path):
    with pytest.raises(rota.Error, match="no instance is running"):
        rota.Executor(dir=tmp_path / "nowhere")
    with pytest.raises(rota.Error, match=r"detach=True needs an instance.*rota start"):
        rota.Executor(detach=True)
    with rota.Executor() as pool, pytest.raises(rota.InputError, match="no instance was running"):
        pool.future("1")


def test_a_future_of_another_instance(pool):
    with rota.Executor() as other, pytest.raises(rota.InputError, match="another instance"):
        pool.submit(abs, other.submit(abs, 1))


def test_a_readers_key_fetches_results_but_submits_nothing(cluster):
    cluster.start("--listen=127.0.0.1:0")
    with rota.Executor(dir=cluster.dir) as pool:
        id = pool.submit(bytes, 1 << 20).id
    Path("reader").write_text(cluster.run("access", "create", "r", "--role", "reader"))
    with rota.Executor(access="reader") as pool:
        assert pool.future(id).result() == bytes(1 << 20)
    with rota.Executor(access="reader") as pool, pytest.raises(rota.Error, match="only look"):
        pool.submit(abs, 1).result()
