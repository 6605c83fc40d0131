"""What an executor knows of each of its jobs, from its submission to its last result."""

from __future__ import annotations

import enum
from typing import Any, NamedTuple, Protocol

from rota._values import Payload


class Scope:
    """Stands for an executor, or for what its `options` has returned."""

    def __init__(self, parent: Scope | None = None) -> None:
        self.lineage: tuple[Scope, ...] = (self, *(parent.lineage if parent else ()))
        self.is_shut_down = False
        self.refusal: BaseException | None = None
        """This says why the first of its calls that never reached the instance did not."""


class Common(NamedTuple):
    """Holds all of a job but its arguments. Jobs that agree in this share their options."""

    template: bytes
    setup: Payload
    function: Payload
    module: str
    name: str


class Outcome(NamedTuple):
    """Says how one call has ended, as `collect_results` gives it."""

    has_completed: bool
    data: bytes
    """This is the payload of what the call has returned or raised. It is empty if there is none."""
    stored: list[Any]
    failure: dict[str, Any] | None
    """This describes a task without a payload. It is None too if the job has been purged."""
    is_picked_up: bool = False
    """Another process may have submitted the call."""

    @property
    def has_result(self) -> bool:
        return self.has_completed and bool(self.data)

    @property
    def was_cancelled(self) -> bool:
        return self.failure is not None and self.failure["state"] == "cancelled"


class Receiver(Protocol):
    """Takes the outcomes of a job. It is a future, or the iterator of a `map`."""

    def _deliver(self, position: int, outcome: Outcome) -> bool:
        """Returns whether the receiver now has all its outcomes."""

    def _fail(self, error: BaseException) -> None:
        """Says that no outcome will come."""

    def _note_cancelling(self) -> None:
        """Says that the executor itself is about to cancel the job."""

    def _note_withdrawn(self) -> None:
        """Says that the job was cancelled before it had left this process."""


class Input(NamedTuple):
    """Names the call whose result stands for a future among the arguments."""

    job: Submission
    position: int | None


class State(enum.Enum):
    UNSENT = enum.auto()
    """The job waits to be sent, or the instance has yet to answer."""
    WATCHED = enum.auto()
    """The job is durable, and some of its outcomes have yet to come."""
    OVER = enum.auto()


class Submission:
    """One job of an executor: a call, or the array of a `map`. Only `Ledger` changes its state."""

    __slots__ = (
        "arguments",
        "array",
        "common",
        "error",
        "id",
        "inputs",
        "position",
        "receiver",
        "scope",
        "state",
    )

    def __init__(
        self,
        scope: Scope | None,
        common: Common | None = None,
        arguments: list[Payload] | None = None,
        inputs: tuple[Input, ...] = (),
    ) -> None:
        self.scope = scope
        """It is None for a call that was picked up by its id, and is not this executor's own."""
        # These three are dropped once the instance has them.
        self.common = common
        self.arguments = arguments or []
        self.inputs = inputs
        self.array = 0
        """A `map` has this many calls."""
        self.position: int | None = None
        """This is set for a call of another's `map`."""
        self.state = State.UNSENT
        self.id: int | None = None
        """It is set once the job is durable."""
        self.error: BaseException | None = None
        """This says why the job will never have an id."""
        self.receiver: Receiver | None = None

    def id_text(self, position: int | None = None) -> str:
        position = self.position if position is None else position
        return str(self.id) if position is None else f"{self.id}_{position}"
