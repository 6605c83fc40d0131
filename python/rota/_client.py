"""`rota.Client`."""

from __future__ import annotations

import contextlib
import csv
import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from rota._commands import Commands
from rota._ids import check_ids
from rota._job import Job, wait_for
from rota._native import Instance, join_words
from rota._options import PathLike, place_words, text_of
from rota.errors import InputError
from rota.records import Counts, Purged, Status, Task, TreeNode, Usage, Worker, _from_json


@contextlib.contextmanager
def _with_items_in_files(options: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Lets `each_line` be a list of items, and `each_row` one of dicts, in place of a path."""
    keyword = next(
        (
            name
            for name in ("each_line", "each_row")
            if not isinstance(options.get(name), (str, os.PathLike, type(None)))
        ),
        None,
    )
    if keyword is None:
        yield options
        return
    items = list(options[keyword])
    if not items:
        raise InputError(f"{keyword} has no items, so nothing was submitted")
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", errors="surrogateescape") as file:
        if keyword == "each_line":
            file.buffer.write(join_words(map(text_of, items)))
            options = {**options, "null": True}
        else:
            if not all(isinstance(row, Mapping) for row in items):
                raise InputError(
                    'each_row takes a path or dicts, such as a table\'s to_dict("records")'
                )
            if any(row.keys() != items[0].keys() for row in items):
                raise InputError("all the rows of each_row must have the same keys")
            rows = [items[0].keys(), *([text_of(row[key]) for key in items[0]] for row in items)]
            csv.writer(file, quoting=csv.QUOTE_ALL, lineterminator="\n").writerows(rows)
        file.flush()
        yield {**options, keyword: file.name}


def _check_command(command: Sequence[Any]) -> None:
    if isinstance(command, (str, bytes)):
        raise TypeError(f"a command is a list of words, such as ['sh', '-c', {command!r}]")


class Client:
    """Submits commands to an instance, and asks about its jobs, workers and children.

    `dir`, `access` and `at` choose the instance. Other keywords are each command's long options,
    with `_` for `-`. Any number of threads may use one client.
    """

    def __init__(
        self, *, dir: PathLike | None = None, access: PathLike | None = None, at: str | None = None
    ) -> None:
        self._commands = Commands(Instance(place_words(dir, access, at), may_start=False))

    def __repr__(self) -> str:
        instance = self._commands.instance
        return f"<rota.Client of {instance.dir or instance.access} at {instance.at or '/'}>"

    def submit(self, command: Sequence[Any], **options: Any) -> Job:
        """Queues a command or a sweep, and returns its job once that is durable."""
        _check_command(command)
        with _with_items_in_files(options) as settled:
            rows = self._commands.rows("submit", command, settled)
        if not rows:
            raise InputError("the sweep has no items, so nothing was submitted")
        return self.job(rows[0]["id"])

    def submit_file(self, path: PathLike, **options: Any) -> list[Job]:
        """Queues all the jobs of a job file, or none."""
        rows = self._commands.rows("submit", [], {**options, "file": path})
        return [self.job(row["id"]) for row in rows]

    def job(self, id: Any) -> Job:
        """Returns the job or the task with that id, or that of a future."""
        check_ids(self._commands.instance, [id])
        return Job(self._commands, text_of(id))

    def wait(self, *jobs: Any, timeout: float | None = None) -> Counts:
        """Waits for those jobs, or else for all that are unfinished now."""
        ids = self._commands.ids_of(jobs)
        if not jobs:
            ids = list(dict.fromkeys(task.id.partition("_")[0] for task in self.tasks()))
        return wait_for(self._commands, ids, timeout)

    def tasks(self, *jobs: Any, **options: Any) -> list[Task]:
        """Lists tasks as `rota jobs` does: by default, those that are unfinished."""
        ids = self._commands.ids_of(jobs)
        rows = self._commands.rows("jobs", ids, options) if ids or not jobs else []
        return [_from_json(Task, row) for row in rows]

    def status(self) -> Status:
        return _from_json(Status, self._commands.rows("status", [], {})[0])

    def workers(self) -> list[Worker]:
        return [_from_json(Worker, row) for row in self._commands.rows("workers", [], {})]

    def usage(self, **options: Any) -> list[Usage]:
        return [_from_json(Usage, row) for row in self._commands.rows("usage", [], options)]

    def purge(self, *jobs: Any, **options: Any) -> Purged:
        ids = self._commands.ids_of(jobs)
        if jobs and not ids:
            return Purged(jobs=0, tasks=0, kept=0)  # An empty list must not stand for all jobs.
        return _from_json(Purged, self._commands.rows("purge", ids, options)[0])

    def start(self, **options: Any) -> Client:
        """Starts or resumes the instance, and returns this client."""
        self._commands.run("start", [], options)
        return self

    def stop(self, **options: Any) -> None:
        self._commands.run("stop", [], options)

    def tree(self) -> list[TreeNode]:
        """Lists the instance and its descendants, each before its own children."""
        return [_from_json(TreeNode, row) for row in self._commands.rows("tree", [], {})]

    def at(self, path: str) -> Client:
        """Returns a client of the descendant with that path."""
        instance = self._commands.instance
        if instance.at and not path.startswith("/"):
            path = f"{instance.at}/{path}"
        return Client(dir=instance.dir, access=instance.access, at=path)

    def nest(self, command: Sequence[Any] = (), *, name: str, **options: Any) -> Job:
        """Queues a child instance, which `at(name)` then reaches."""
        _check_command(command)
        return self.job(self._commands.rows("nest", command, {**options, "name": name})[0]["id"])

    def resize(self, path: str, **options: Any) -> None:
        self._commands.run("resize", [path], options)

    def command(self, name: str, *operands: Any, **options: Any) -> list[dict[str, Any]]:
        """Runs any other command, such as `drain` or `preset use`, and returns its JSON lines."""
        if name.split()[:1] in ([], ["run"], ["worker"], ["help"]):
            raise InputError(f"`rota {name}` needs a process of its own: use subprocess")
        check_ids(self._commands.instance, operands)
        return self._commands.rows(name, operands, options)
