"""What `Client` returns. The fields are those of the commands' `--json`.

Times are seconds since 1970, lengths are seconds, and sizes are bytes.
"""

from __future__ import annotations

import dataclasses
import typing
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

State = Literal["pending", "held", "running", "completed", "failed", "timeout", "cancelled"]
Record = TypeVar("Record")


@dataclass(frozen=True)
class Counts:
    """The number of tasks in each state."""

    pending: int
    held: int
    running: int
    completed: int
    failed: int
    timeout: int
    cancelled: int

    @property
    def unfinished(self) -> int:
        return self.pending + self.held + self.running

    @property
    def ok(self) -> bool:
        """Says whether every task has completed."""
        return self.unfinished + self.failed + self.timeout + self.cancelled == 0


@dataclass(frozen=True)
class Task:
    id: str
    index: int | None
    item: str | None
    columns: dict[str, str]
    name: str
    state: State
    reason: str | None
    failed_dependency: str | None
    message: str | None
    exit_code: int | None
    attempts: int
    workers: list[str]
    instance: str | None
    submit: float
    start: float | None
    end: float | None
    backfilled: bool | None
    priority: int
    preemptible: bool
    group: str | None
    nodes: int
    time: float | None
    cpus: float
    mem: int
    gpus: float
    disk: int
    resources: dict[str, int]
    peak_mem: int | None
    cpu_time: float | None
    path: str | None = None
    """A recursive listing names each task's instance here."""


@dataclass(frozen=True)
class Result:
    """Holds one task's parameters, and the JSON object that it wrote to `$ROTA_RESULT`."""

    id: str
    index: int | None
    item: str | None
    columns: dict[str, str]
    state: State
    reason: str | None
    exit_code: int | None
    attempts: int
    start: float | None
    end: float | None
    seconds: float | None
    result: dict[str, Any] | None
    result_error: str | None


@dataclass(frozen=True)
class Explanation:
    """Says why a task waits, or how it has ended."""

    id: str
    state: State
    reason: str | None
    message: str
    short: list[str]
    constraint: str | None
    worker: str | None
    instance: str | None
    blocked_by: list[str]
    avoided_workers: list[str]
    expected_start: float | None
    start_kind: str | None
    needs_time_limit: bool
    without_time_limit: list[str]

    def __str__(self) -> str:
        return self.message


@dataclass(frozen=True)
class Resources:
    cpus: float
    mem: int
    gpus: float
    disk: int
    resources: dict[str, int]


@dataclass(frozen=True)
class Worker:
    name: str
    host: str
    pid: int
    state: str
    cpus: float
    mem: int
    gpus: float
    disk: int
    resources: dict[str, int]
    labels: dict[str, str]
    taints: list[str]
    allocated: Resources
    tasks: int
    cache: int
    end: float | None
    version: str | None
    drain_reason: str | None


@dataclass(frozen=True)
class Status:
    path: str
    dir: str
    host: str
    pid: int | None
    state: str
    preset: str
    parameters: dict[str, Any]
    jobs: Counts
    workers: int
    listen: str | None
    metrics: str | None
    fault: str | None
    storage_problem: str | None
    version: str | None


@dataclass(frozen=True)
class Amounts:
    """An amount without a limit is None."""

    cpus: float | None
    mem: int | None
    gpus: float | None


@dataclass(frozen=True)
class TreeNode:
    """One instance of a tree."""

    path: str
    id: str | None
    state: str
    preset: str
    cpus: float
    elastic: bool
    share: Amounts
    limit: Amounts
    held: Amounts
    used: Amounts
    jobs: Counts | None


@dataclass(frozen=True)
class Usage:
    group: str | None
    cpu_s: float
    gpu_s: float
    tasks: int
    mean_wait_s: float | None
    share: float


@dataclass(frozen=True)
class Purged:
    jobs: int
    tasks: int
    kept: int


_NESTED: dict[str, type] = {"Counts": Counts, "Resources": Resources, "Amounts": Amounts}


def _from_json(kind: type[Record], fields: dict[str, Any]) -> Record:
    """Makes a record of those of the fields that it has a place for."""
    values = {}
    for field in dataclasses.fields(typing.cast(Any, kind)):
        value = fields.get(field.name)
        nested = _NESTED.get(str(field.type).removesuffix(" | None"))
        values[field.name] = _from_json(nested, value) if nested and value is not None else value
    return kind(**values)
