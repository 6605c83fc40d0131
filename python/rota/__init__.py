"""Runs Python functions and commands on Rota, a job scheduler that starts without root."""

from rota._client import Client
from rota._executor import Executor
from rota._future import Future
from rota._job import Job
from rota.errors import (
    Error,
    InputError,
    PickleError,
    RemoteError,
    RemoteTraceback,
    TaskFailed,
    ValueTooLarge,
)
from rota.records import (
    Amounts,
    Counts,
    Explanation,
    Purged,
    Resources,
    Result,
    Status,
    Task,
    TreeNode,
    Usage,
    Worker,
)

__all__ = [
    "Amounts",
    "Client",
    "Counts",
    "Error",
    "Executor",
    "Explanation",
    "Future",
    "InputError",
    "Job",
    "PickleError",
    "Purged",
    "RemoteError",
    "RemoteTraceback",
    "Resources",
    "Result",
    "Status",
    "Task",
    "TaskFailed",
    "TreeNode",
    "Usage",
    "ValueTooLarge",
    "Worker",
]
