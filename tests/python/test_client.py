"""`rota.Client` submits commands, and gives typed answers."""

import dataclasses
import datetime
import os
from pathlib import Path

import pytest
from support import wait_until

import rota


@pytest.fixture
def client(instance):
    return rota.Client(dir=instance.dir)


def test_a_sweep(client):
    job = client.submit(
        ["sh", "-c", "echo $ROTA_INDEX; test $ROTA_INDEX != 3"],
        array=range(1, 5),
        time=datetime.timedelta(minutes=10),
    )
    counts = job.wait()
    assert (counts.completed, counts.failed, counts.ok) == (3, 1, False)
    assert job.logs() == "1\n2\n3\n4\n"
    assert job.task(2).logs() == "2\n"
    (failed,) = job.tasks(state="failed")
    assert (failed.id, failed.index, failed.exit_code, failed.time) == (f"{job.id}_3", 3, 1, 600)
    assert job.retry() == 1
    job.wait()
    assert len(job.task(3).show()[0]["history"]) == 2


def test_a_grid_and_its_results(client):
    write = "printf '{\"twice\": %s}' $(($ROTA_COL_n * 2)) >$ROTA_RESULT"
    job = client.submit(["sh", "-c", write], param={"n": range(1, 3), "text": ['a,"b', ""]})
    assert job.wait().ok
    assert job.tasks()[0].columns == {"n": "1", "text": 'a,"b'}
    rows = [(row.columns["text"], row.result) for row in job.results()]
    assert rows == [(text, {"twice": twice}) for twice in (2, 4) for text in ('a,"b', "")]


def test_items_stay_text(client):
    items = ["a b", "$(x)\nnext", "--help", os.fsdecode(b"\xff")]
    job = client.submit(["printf", "%s|", "{}"], each_line=items)
    assert job.wait().ok
    assert job.logs() == "a b|$(x)\nnext|--help|\ufffd|"
    rows = client.submit(
        ["echo", "{a}", "{b}"], each_row=[{"a": 'x,"y', "b": 1}, {"b": 2, "a": "z"}]
    )
    assert rows.wait().ok
    assert rows.logs() == 'x,"y 1\nz 2\n'


def test_dependencies_holds_and_why(client):
    first = client.submit(["true"], hold=True)
    second = client.submit(["sh", "-c", "echo $A"], after_ok=first, env={"A": "b=c"})
    assert (second.why().reason, second.why().blocked_by) == ("dependency", [first.id])
    assert [task.state for task in client.tasks()] == ["held", "pending"]
    with pytest.raises(TimeoutError):
        second.wait(timeout=0.01)
    assert first.release() == 1
    assert client.wait(first, second).completed == 2
    assert second.logs() == "b=c\n"
    assert client.wait().ok
    assert client.purge(all=True).jobs == 2


def test_cancel_and_warnings(client):
    with pytest.warns(RuntimeWarning, match="waits for a worker"):
        job = client.submit(["true"], cpus=1000)
    assert job.why().reason == "no-worker-fits"
    assert job.cancel() == 1
    assert job.counts().cancelled == 1


def test_records_have_the_fields_of_the_commands_json(client, instance):
    job = client.submit(["true"])
    job.wait()
    for record, words in [
        (job.tasks()[0], ["jobs", job.id]),
        (job.why(), ["why", job.id]),
        (client.workers()[0], ["workers"]),
        (client.status(), ["status"]),
        (client.tree()[0], ["tree"]),
        (client.usage()[0], ["usage"]),
    ]:
        fields = {field.name for field in dataclasses.fields(record)} - {"path"}
        assert fields <= instance.rows(*words)[0].keys()
    assert client.status().jobs.completed == 1
    assert client.workers()[0].allocated.cpus == 0


def test_a_tree(cluster):
    client = rota.Client(dir=cluster.dir).start(cpus=2)
    client.nest(name="team", share="cpus=1", preset="fcfs")
    team = client.at("team")
    job = team.submit(["sh", "-c", "echo $ROTA_INSTANCE"])
    assert job.wait().ok
    assert job.logs() == "/team\n"
    client.resize("/team", share="cpus=2")
    wait_until(lambda: [(one.path, one.share.cpus) for one in client.tree()][1] == ("/team", 2))
    assert team.status().preset == "fcfs"
    assert {task.path for task in client.tasks(all=True, recursive=True)} == {"/", "/team"}
    assert "easy" in [row["name"] for row in client.command("preset list")]
    client.stop()
    with pytest.raises(rota.Error, match="no instance is running"):
        client.status()


def test_a_job_file(client):
    Path("jobs.jsonl").write_text('{"command": ["true"]}\n{"command": ["false"]}\n')
    assert [job.wait().ok for job in client.submit_file("jobs.jsonl")] == [True, False]


def test_mistakes(client):
    with pytest.raises(TypeError, match="list of words"):
        client.submit("echo hello")
    with pytest.raises(rota.InputError, match="--time"):
        client.submit(["true"], time="soon")
    with pytest.raises(rota.InputError, match="no job 7"):
        client.job(7).wait()
    with pytest.raises(rota.InputError, match="preset"):
        client.nest(name="a", preset="nonsense")
    with pytest.raises(rota.InputError, match="no items"):
        client.submit(["echo", "{}"], each_line=[])


def test_lists_of_jobs_are_taken_and_an_empty_one_stands_for_none(client):
    jobs = [client.submit(["true"]) for _ in range(2)]
    held = client.submit(["true"], hold=True)
    assert client.wait(jobs).completed == 2
    assert client.wait([], timeout=30).completed == 0
    assert client.tasks([]) == []
    assert client.purge([]).jobs == 0
    assert [task.id for task in client.tasks([jobs[0], held])] == [jobs[0].id, held.id]
    assert client.purge(jobs).jobs == 2


def test_none_in_a_dict_sets_nothing_and_a_row_must_be_a_dict(client):
    job = client.submit(["sh", "-c", "echo ${A-unset} $B"], env={"A": None, "B": 1})
    job.wait()
    assert job.logs() == "unset 1\n"
    with pytest.raises(rota.InputError, match="to_dict"):
        client.submit(["true"], each_row={"column": [1, 2]})


def test_a_job_or_future_of_another_instance_is_never_taken_for_an_id(cluster):
    cluster.start("--cpus=2", "--listen=127.0.0.1:0")
    root = rota.Client(dir=cluster.dir)
    own = root.submit(["true"])
    root.nest(name="a", cpus=1)
    with rota.Executor(dir=cluster.dir) as pool, rota.Executor(dir=cluster.dir, at="a") as inner:
        future = inner.submit(abs, -1)
        assert future.id == own.id
        for foreign in (future, root.at("a").job(future)):
            for use in (
                root.job,
                root.wait,
                root.tasks,
                root.purge,
                lambda one: root.command("cancel", one),
                lambda one: root.submit(["true"], after_ok=[own, one]),
                lambda one: pool.options(after_any=one),
            ):
                with pytest.raises(rota.InputError, match="of another instance"):
                    use(foreign)
        assert own.wait().ok

        first = pool.submit(abs, -2)
        for place in ({"dir": cluster.dir, "at": "/"}, {"access": cluster.dir / "access"}):
            with rota.Executor(**place, after_ok=own) as same:
                assert same.submit(abs, first).result() == 2
                assert same.client.wait(first, own).completed == 2
