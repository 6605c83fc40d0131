"""Each test gets a folder and an environment of its own, and real instances and workers."""

import os

import pytest
from support import Cluster

import rota


@pytest.fixture(autouse=True)
def isolation(tmp_path, monkeypatch):
    for name in list(os.environ):
        if name.startswith(("ROTA_", "SLURM_")) or name.endswith("_VISIBLE_DEVICES"):
            monkeypatch.delenv(name)
    for name in ("HOME", "XDG_STATE_HOME", "TMPDIR"):
        folder = tmp_path / name.lower()
        folder.mkdir()
        monkeypatch.setenv(name, str(folder))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def cluster(tmp_path, isolation):
    """An instance that has yet to be started."""
    made = Cluster(tmp_path / "instance")
    yield made
    made.close()


@pytest.fixture
def instance(cluster):
    cluster.start("--cpus=2")
    return cluster


@pytest.fixture
def pool(instance):
    executor = rota.Executor(dir=instance.dir)
    yield executor
    executor._session.cancel_all(executor._scope, force=True)
    executor.shutdown()
