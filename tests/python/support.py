"""Helpers of the tests. Workers import this module too, so it must not import pytest."""

import json
import os
import signal
import subprocess
import sys
import textwrap
import time
from pathlib import Path

from rota._native import library_folder

ROTA = str(library_folder().parent.parent / "bin/rota")


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition has never held"
        time.sleep(0.01)
    return value


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def at_gate(name):
    """Runs as a call: says that it has started, and waits until the test opens the gate."""
    Path(f"{name}.pid.new").write_text(str(os.getpid()))
    os.rename(f"{name}.pid.new", f"{name}.pid")
    wait_until(Path(f"{name}.open").exists)
    return name


def pid_at_gate(name):
    wait_until(Path(f"{name}.pid").exists)
    return int(Path(f"{name}.pid").read_text())


def open_gate(name):
    Path(f"{name}.open").touch()


def start_script(text, *arguments, **options):
    """Starts a Python program, whose functions are those of a real `__main__`."""
    path = Path(f"script-{time.monotonic_ns()}.py")
    path.write_text(textwrap.dedent(text))
    return subprocess.Popen(
        [sys.executable, path, *map(str, arguments)], stdout=subprocess.PIPE, text=True, **options
    )


def run_script(text, *arguments):
    process = start_script(text, *arguments)
    printed = process.communicate(timeout=120)[0]
    assert process.returncode == 0
    return printed.strip()


class Cluster:
    """An instance and its workers, which it drives through the command `rota`."""

    def __init__(self, folder):
        self.dir = folder
        self.workers = []

    def run(self, *words, check=True):
        done = subprocess.run(
            [ROTA, "--dir", self.dir, *words], capture_output=True, text=True, check=False
        )
        assert not check or done.returncode == 0, done.stderr
        return done.stdout

    def rows(self, command, *words):
        return [json.loads(line) for line in self.run(command, "--json", *words).splitlines()]

    def start(self, *options):
        self.run("start", *options)

    def crash(self):
        pid = self.rows("status")[0]["pid"]
        os.kill(pid, signal.SIGKILL)
        wait_until(lambda: not is_alive(pid))

    def add_worker(self, name, *options, prefix=()):
        """Starts a worker that joins over TCP, with an access file and a folder of its own."""
        home = self.dir.parent / f"{name}-home"
        home.mkdir()
        access = home / "access"
        access.write_text(self.run("access", "create", name, "--role", "worker"))
        command = [ROTA, "worker", f"--access={access}", f"--name={name}", f"--workdir={home}"]
        self.workers.append(subprocess.Popen([*prefix, *command, *options], cwd=home))
        wait_until(lambda: any(row["name"] == name for row in self.rows("workers")))
        return self.workers[-1]

    def stored_values(self, child=None):
        folder = self.dir / "children" / child if child else self.dir
        return sorted(path.stat().st_size for path in folder.glob("values/*"))

    def close(self):
        self.run("stop", check=False)
        for worker in self.workers:
            worker.terminate()
            worker.wait()
