"""Arguments and results last, need no shared folder, and travel as seldom as they can."""

import concurrent.futures
import itertools
import os
import shutil
import subprocess
import threading
import zlib
from pathlib import Path

import numpy as np
import pytest
from support import Cluster, at_gate, open_gate, pid_at_gate, run_script, wait_until

import rota

MEGABYTE = 1 << 20


def fetched_by_worker(cluster):
    totals = {}
    for row in cluster.rows("show", *{row["id"] for row in cluster.rows("jobs", "--all")}):
        (worker,) = row["workers"]
        totals[worker] = totals.get(worker, 0) + (row["transfers"] or {"fetched": 0})["fetched"]
    return totals


def journal_bytes(cluster):
    return sum(path.stat().st_size for path in cluster.dir.glob("journal.db*"))


@pytest.mark.parametrize("size", [0, 16_000, 16_384, 17_000, 70_000, MEGABYTE, 17 * MEGABYTE])
def test_values_of_any_size_arrive_whole(pool, size):
    data = os.urandom(size)
    array = np.frombuffer(data, dtype=np.uint8).copy()
    value = {"bytes": data, "array": array, "again": array, "text": data.hex()}
    back = pool.submit(lambda x: x, pool.submit(lambda x: x, value)).result()
    assert (back["bytes"], back["array"].tobytes(), back["text"]) == (data, data, data.hex())
    assert back["array"] is back["again"]
    assert back["array"].flags.writeable


def test_a_shared_array_is_stored_once_and_crosses_to_each_worker_once(cluster):
    cluster.start("--no-worker", "--listen=127.0.0.1:0")
    for name in ("a", "b"):
        cluster.add_worker(name, "--cpus=2")
    array = np.arange(4 * MEGABYTE)

    def spoil(index, array):
        value = int(array[index]) + int(array[0])
        array[0] = -1
        return value

    with rota.Executor(dir=cluster.dir) as pool:
        futures = [pool.submit(spoil, index, array) for index in range(60)]
        assert list(pool.map(spoil, range(60), itertools.repeat(array))) == list(range(60))
    assert [future.result() for future in futures] == list(range(60))
    assert cluster.stored_values() == [array.nbytes]
    assert fetched_by_worker(cluster) == {"a": array.nbytes, "b": array.nbytes}
    assert journal_bytes(cluster) < array.nbytes / 4


def test_an_open_executor_gives_back_the_memory_of_dropped_arguments_and_results(instance):
    printed = run_script(
        """
        import os, sys, numpy as np, rota, rota._sender
        sys.path.append(sys.argv[2])
        from support import wait_until

        def resident():
            return int(open("/proc/self/statm").read().split()[1]) * os.sysconf("SC_PAGE_SIZE")

        rota._sender._IDLE_SECONDS = 0.2
        with rota.Executor(dir=sys.argv[1]) as pool:
            pool.submit(np.ones, 1 << 20).result()
            bound = resident() + (80 << 20)
            results = [pool.submit(np.full, 1 << 20, n).result() for n in range(24)]
            assert resident() > bound
            print(sum(pool.submit(np.sum, array).result() for array in results) >> 20)
            del results
            wait_until(lambda: resident() < bound, seconds=30)
        """,
        instance.dir,
        Path(__file__).parent,
    )
    assert printed == str(sum(range(24)))


@pytest.fixture
def small_disk(cluster, tmp_path):
    folder = tmp_path / "small"
    folder.mkdir()
    if subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=12m", "tmpfs", folder], check=False
    ).returncode:
        pytest.skip("mounting a small disk needs root")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


def test_calls_get_through_arguments_that_together_exceed_the_workers_disk(cluster, small_disk):
    cluster.start("--cpus=4", "--disk=1T", f"--workdir={small_disk}")
    items = [os.urandom(3 * MEGABYTE) for _ in range(12)]
    with rota.Executor(dir=cluster.dir) as pool:
        assert list(pool.map(zlib.crc32, items)) == list(map(zlib.crc32, items))


def test_a_value_that_exceeds_a_workers_disk_names_it_or_goes_to_a_larger_one(cluster, small_disk):
    cluster.start("--cpus=1", "--name=small", f"--workdir={small_disk}", "--listen=127.0.0.1:0")
    large = os.urandom(20 * MEGABYTE)
    with rota.Executor(dir=cluster.dir) as pool:
        with pytest.raises(rota.TaskFailed, match="its inputs take 20M, and the worker has"):
            pool.submit(len, large).result()
        with pytest.raises(rota.Error, match=r"--workdir.*No space left"):
            pool.submit(os.urandom, len(large)).result()
        cluster.add_worker("large", "--cpus=1")
        assert pool.options(prefer="name=small").submit(len, large).result() == len(large)


def test_a_shared_list_is_stored_once_whatever_comes_before_it(pool, instance):
    words = [str(n) for n in range(100_000)]
    futures = [pool.submit(lambda key, words: words[len(key)], "k" * n, words) for n in range(5)]
    assert [future.result() for future in futures] == words[:5]
    assert len(instance.stored_values()) == 1


def test_a_call_gets_its_arguments_as_they_were_when_it_was_submitted(pool):
    array = np.zeros(MEGABYTE)
    futures = []
    for number in range(4):
        array[12_345] = number
        futures.append(pool.submit(np.sum, array))
    assert [future.result() for future in futures] == [0, 1, 2, 3]


def test_an_object_that_the_function_and_the_arguments_share_stays_one(pool):
    for weights in ([0], list(range(50_000))):
        holder = {"weights": weights}

        def compare(x, y, weights=weights):
            return x is y["weights"] is weights

        assert pool.submit(compare, weights, holder).result()
        assert list(pool.map(compare, [weights] * 2, [holder] * 2)) == [True, True]


def test_a_map_sends_its_function_once_and_packs_middling_items(pool, instance):
    table = os.urandom(2 * MEGABYTE)
    items = [bytes([n % 256]) * 15_000 for n in range(2000)]
    assert list(pool.map(lambda x: table[x[0]], items)) == [table[x[0]] for x in items]
    sizes = instance.stored_values()
    assert sizes.count(len(table)) == 1
    assert 2 <= len(sizes) <= 4


def test_a_future_as_an_argument_does_not_pass_through_the_client(pool, monkeypatch):
    asked = []
    ask = rota._native.Connection.ask

    def spy(self, operation, parts=(), /, **fields):
        answer = ask(self, operation, parts, **fields)
        asked.append(sum(map(len, parts)) + len(answer[1]))
        return answer

    monkeypatch.setattr(rota._native.Connection, "ask", spy)
    assert pool.submit(len, pool.submit(os.urandom, 5 * MEGABYTE)).result() == 5 * MEGABYTE
    assert 0 < sum(asked) < MEGABYTE / 10


def test_a_large_result_outlasts_the_block_of_a_private_executor(tmp_path):
    with rota.Executor() as pool:
        future = pool.submit(bytes, MEGABYTE)
    assert future.result() == bytes(MEGABYTE)
    wait_until(lambda: not any((tmp_path / "tmpdir").iterdir()))


def test_a_worker_needs_neither_the_instances_folder_nor_the_submitters(cluster, monkeypatch):
    if subprocess.run(["unshare", "-rm", "true"], check=False).returncode != 0:
        pytest.skip("needs a mount namespace")
    project = Path("hidden/project").absolute()
    project.mkdir(parents=True)
    cluster.start("--no-worker", "--listen=127.0.0.1:0")
    hide = f'mount -t tmpfs none {project.parent} && mount -t tmpfs none {cluster.dir} && exec "$@"'
    cluster.add_worker("far", prefix=["unshare", "-rm", "sh", "-c", hide, "-"])
    monkeypatch.chdir(project)
    Path("client.access").write_text(cluster.run("access", "create", "me", "--role", "client"))
    with rota.Executor(access="client.access") as pool:
        doubled = pool.submit(lambda x: x * 2, os.urandom(MEGABYTE))
        assert pool.submit(len, doubled).result() == len(doubled.result()) == 2 * MEGABYTE
        assert pool.submit(os.getcwd).result() == os.environ["HOME"]
        assert pool.options(cwd=project).submit(abs, 1).exception().reason == "launch-failed"


def test_results_are_picked_up_by_id_after_the_client_and_the_instance_have_gone(instance):
    ids = run_script(
        """
        import os, sys, time, rota
        def later(value):
            while not os.path.exists("go"):
                time.sleep(0.01)
            return value
        with rota.Executor(dir=sys.argv[1], detach=True) as pool:
            small, large = pool.submit(later, 7), pool.submit(later, bytes(1 << 20))
            failed = pool.submit(int, "x")
        print(small.id, large.id, failed.id)
        """,
        instance.dir,
    ).split()
    Path("go").touch()
    instance.run("wait", check=False)
    instance.run("stop")
    instance.start()
    small, large, failed = (rota.Executor(dir=instance.dir).future(id) for id in ids)
    assert (small.result(), large.result()) == (7, bytes(MEGABYTE))
    assert isinstance(failed.exception(), ValueError)


def test_purge_removes_the_values_that_no_job_needs(pool, instance):
    shared, own = os.urandom(2 * MEGABYTE), os.urandom(3 * MEGABYTE)
    first = pool.submit(lambda a, b: a + b, shared, own)
    second = pool.submit(len, shared)
    assert (first.exception(), second.result()) == (None, len(shared))
    assert len(instance.stored_values()) == 3
    instance.run("purge", "--output-only", "--all")
    assert len(instance.stored_values()) == 3
    instance.run("purge", first.id)
    assert instance.stored_values() == [len(shared)]
    with pytest.raises(rota.Error, match="purged"):
        first.result()
    with pytest.raises(rota.InputError, match="purged"):
        pool.submit(len, first).result()
    instance.run("purge", "--all")
    assert instance.stored_values() == []
    assert pool.submit(len, shared).result() == len(shared)


@pytest.mark.parametrize("command", ["backup", "salvage"])
def test_a_copy_of_the_instance_has_the_values(pool, instance, tmp_path, command):
    done = pool.submit(bytes, MEGABYTE)
    done.exception()
    with rota.Executor(dir=instance.dir, detach=True, hold=True) as detached:
        held = detached.submit(lambda a, b: len(a + b), done, bytes(2 * MEGABYTE)).id
    if command == "salvage":
        instance.run("stop")
    copy = Cluster(tmp_path / "copy")
    instance.run(command, str(copy.dir))
    instance.run("stop", check=False)
    shutil.rmtree(instance.dir)
    copy.start("--take-over")
    try:
        copy.run("release", held)
        assert rota.Executor(dir=copy.dir).future(held).result() == 3 * MEGABYTE
    finally:
        copy.close()


def test_a_damaged_value_is_an_error_and_never_a_wrong_result(pool, instance):
    future = pool.submit(bytes, MEGABYTE)
    future.exception()
    (path,) = instance.dir.glob("values/*")
    with path.open("r+b") as file:
        file.seek(1000)
        file.write(b"!")
    with pytest.raises(rota.Error, match="damaged"):
        future.result()
    assert pool.submit(len, future).exception().reason == "transfer-failed"


def test_calls_run_in_a_child_and_spread_over_children(cluster):
    cluster.start("--cpus=2")
    for name in ("a", "b"):
        cluster.run("nest", "--name", name, "--cpus=1")
    with rota.Executor(dir=cluster.dir, at="/a") as pool:
        data = pool.submit(lambda x: x * 2, bytes(MEGABYTE))
        lengths = [pool.submit(len, data) for _ in range(20)]
        assert [one.result() for one in lengths] == [2 * MEGABYTE] * 20
    assert len(cluster.stored_values(child="1")) == 2
    with rota.Executor(dir=cluster.dir, spread=True) as pool:
        pairs = pool.map(
            lambda n, x: (n, x, os.environ["ROTA_INSTANCE"]), range(40), [bytes(20_000)] * 40
        )
        numbers, values, places = zip(*pairs)
    assert (numbers, set(values)) == (tuple(range(40)), {bytes(20_000)})
    assert set(places) <= {"/a", "/b"}
    cluster.run("--at=/a", "stop")
    assert rota.Executor(dir=cluster.dir, at="/a").future(data.id).result() == bytes(2 * MEGABYTE)


def submit_graph(pool, size):
    """Returns the last future of a graph whose calls note that they have run, and its value."""

    def combine(number, *inputs):
        with open("runs", "a") as file:
            file.write(f"{number}\n")
        return (number + 3 * sum(inputs)) % 1_000_003

    futures, values = [], []
    for number in range(size - 1):
        sources = [number - 50, number - 73] if number >= 100 else []
        futures.append(pool.submit(combine, number, *(futures[one] for one in sources)))
        values.append((number + 3 * sum(values[one] for one in sources)) % 1_000_003)
    last = pool.submit(combine, size - 1, *futures[-100:])
    return last, (size - 1 + 3 * sum(values[-100:])) % 1_000_003


def runs():
    return Path("runs").read_text().split() if Path("runs").exists() else []


def fetch_in_another_process(cluster, id):
    script = "import sys, rota; print(rota.Executor(dir=sys.argv[1]).future(sys.argv[2]).result())"
    return int(run_script(script, cluster.dir, id))


def test_a_graph_survives_ten_crashes_of_the_scheduler_and_each_call_runs_once(instance):
    runs_at_crashes = []

    def crash_ten_times():
        for crash in range(10):
            wait_until(lambda crash=crash: len(runs()) > 600 * crash)
            instance.crash()
            runs_at_crashes.append(len(runs()))
            instance.start()

    crasher = threading.Thread(target=crash_ten_times)
    crasher.start()
    with rota.Executor(dir=instance.dir) as pool:
        last, expected = submit_graph(pool, 10_000)
        assert last.result() == expected
    crasher.join()
    assert len(runs_at_crashes) == 10
    assert runs_at_crashes[-1] < 10_000
    assert sorted(map(int, runs())) == list(range(10_000))
    assert len(instance.rows("jobs", "--all")) == 10_000
    assert fetch_in_another_process(instance, last.id) == expected


def test_a_graph_survives_the_loss_of_a_worker(cluster):
    cluster.start("--no-worker", "--listen=127.0.0.1:0", "--set=worker-timeout=5s")
    doomed = cluster.add_worker("doomed", "--cpus=2")
    with rota.Executor(dir=cluster.dir) as pool:
        victim = pool.submit(at_gate, "victim")
        pid_at_gate("victim")
        cluster.add_worker("other", "--cpus=2")
        last, expected = submit_graph(pool, 10_000)
        wait_until(lambda: len(runs()) > 1000)
        doomed.kill()
        doomed.wait()
        open_gate("victim")
        assert (last.result(), victim.result()) == (expected, "victim")
    assert cluster.rows("jobs", victim.id)[0]["workers"] == ["other"]
    assert fetch_in_another_process(cluster, last.id) == expected


def test_a_large_result_waits_for_a_scheduler_that_is_away(pool, instance):
    future = pool.submit(lambda: at_gate("a") * MEGABYTE)
    pid_at_gate("a")
    instance.crash()
    open_gate("a")
    late = pool.submit(len, future)
    instance.start()
    assert (late.result(), future.result()) == (MEGABYTE, "a" * MEGABYTE)
    assert instance.rows("jobs", future.id)[0]["attempts"] == 1


def test_reading_a_large_result_waits_for_an_instance_that_was_stopped(pool, instance, capfd):
    future = pool.submit(bytes, MEGABYTE)
    future.exception()
    instance.run("stop")
    with concurrent.futures.ThreadPoolExecutor(1) as threads:
        reading = threads.submit(future.result)
        wait_until(lambda: "waiting for the instance" in capfd.readouterr().err)
        instance.start()
        assert reading.result() == bytes(MEGABYTE)


def test_a_future_of_a_replaced_instance_never_stands_for_another_job(pool, instance):
    old = pool.submit(str, "old")
    assert old.result() == "old"
    instance.run("stop")
    shutil.rmtree(instance.dir)
    instance.start()
    with rota.Executor(dir=instance.dir) as new:
        assert new.submit(str, "new").id == old.id
        with pytest.raises(rota.InputError, match="another instance"):
            new.submit(str, old)
    with pytest.raises(rota.Error, match="replaced"):
        pool.submit(abs, 1).result()
