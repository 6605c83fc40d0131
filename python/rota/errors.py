"""The exceptions that Rota raises."""

from __future__ import annotations

import pickle


class Error(Exception):
    """An operation has failed. The command `rota` would exit with 1."""


class InputError(Error, ValueError):
    """An option, an id or a value is wrong. The command `rota` would exit with 2."""


class ValueTooLarge(InputError):
    """A function, the arguments of a call or its result are over the bound."""


class PickleError(Error, pickle.PicklingError, TypeError):
    """A function, an argument or a result cannot be pickled."""


class TaskFailed(Error):
    """Rota has ended a call, or its interpreter has died, so the call has no value.

    `state` and `reason` are those that `rota jobs` gives. `id` is None for a call that never
    reached the instance.
    """

    def __init__(
        self,
        message: str,
        id: str | None = None,
        state: str = "failed",
        reason: str | None = None,
        exit_code: int | None = None,
    ) -> None:
        super().__init__(message)
        self.id = id
        self.state = state
        self.reason = reason
        self.exit_code = exit_code


class RemoteError(Error):
    """Stands for an exception of a call that could not be pickled, or rebuilt here."""


class RemoteTraceback(Exception):
    """Is the `__cause__` of a call's exception, and holds the traceback from the worker."""
