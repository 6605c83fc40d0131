"""`rota.Job`, which stands for one job or task of an instance."""

from __future__ import annotations

import json
import time
from collections.abc import Sequence
from typing import Any

from rota._commands import Commands
from rota._ids import HasId
from rota._native import join_words
from rota.records import Counts, Explanation, Result, Task, _from_json

_LONGEST_REQUEST_SECONDS = 10.0


def _counts_within(commands: Commands, ids: Sequence[str], seconds: float) -> Counts:
    """Returns the jobs' counts once every task has ended, or after that long."""
    _, printed = commands.instance.ask(
        "wait_for_jobs", [join_words(ids)], microseconds=int(seconds * 1e6)
    )
    return _from_json(Counts, json.loads(bytes(printed)))


def wait_for(commands: Commands, ids: Sequence[str], timeout: float | None) -> Counts:
    deadline = None if timeout is None else time.monotonic() + timeout
    while True:
        left = _LONGEST_REQUEST_SECONDS if deadline is None else deadline - time.monotonic()
        patience = min(max(left, 0), _LONGEST_REQUEST_SECONDS)
        counts = _counts_within(commands, ids, patience)
        if counts.unfinished == 0:
            return counts
        if deadline is not None and time.monotonic() >= deadline:
            raise TimeoutError(f"{counts.unfinished} of the tasks have not ended in {timeout} s")


class Job(HasId):
    """A job, or one task of an array. Keywords are the long options of each command."""

    def __init__(self, commands: Commands, id: str) -> None:
        self._commands = commands
        self.id = id

    def __repr__(self) -> str:
        return f"<rota.Job {self.id}>"

    def task(self, index: int) -> Job:
        """Returns the task of an array that has this index."""
        return Job(self._commands, f"{self.id}_{index}")

    def wait(self, timeout: float | None = None) -> Counts:
        """Waits until every task has ended, in whatever state. Raises `TimeoutError`."""
        return wait_for(self._commands, [self.id], timeout)

    def counts(self) -> Counts:
        return _counts_within(self._commands, [self.id], 0)

    def tasks(self, **options: Any) -> list[Task]:
        return [_from_json(Task, row) for row in self._commands.rows("jobs", [self.id], options)]

    def results(self, **options: Any) -> list[Result]:
        rows = self._commands.rows("results", [self.id], options)
        return [_from_json(Result, row) for row in rows]

    def show(self) -> list[dict[str, Any]]:
        """Returns all that `rota show --json` says of each task, such as its attempts."""
        return self._commands.rows("show", [self.id], {})

    def logs(self, **options: Any) -> str:
        """Returns the standard output, or with `stderr=True` the standard error."""
        return self._commands.run("logs", [self.id], options).printed.decode(errors="replace")

    def why(self) -> Explanation:
        return _from_json(Explanation, self._commands.rows("why", [self.id], {})[0])

    # Each of the rest returns the number of tasks that it has changed.

    def cancel(self) -> int:
        return self._change("cancel", {})

    def hold(self) -> int:
        return self._change("hold", {})

    def release(self) -> int:
        return self._change("release", {})

    def requeue(self) -> int:
        return self._change("requeue", {})

    def retry(self, **options: Any) -> int:
        return self._change("retry", options)

    def update(self, **options: Any) -> int:
        return self._change("update", options)

    def signal(self, signal: int | str) -> int:
        name = signal if isinstance(signal, str) else int(signal)
        return int(self._commands.rows("signal", [name, self.id], {})[0]["tasks"])

    def _issuer(self) -> Commands:
        return self._commands

    def _change(self, command: str, options: dict[str, Any]) -> int:
        return int(self._commands.rows(command, [self.id], options)[0]["tasks"])
