"""Runs the commands of `rota` through the client library."""

from __future__ import annotations

import json
import subprocess
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from rota._ids import check_ids
from rota._native import Instance, join_words, library_folder
from rota._options import flatten_lists, option_words, place_words, text_of
from rota.errors import Error, InputError

_BAD_INPUT_STATUS = 2


class Output(NamedTuple):
    status: int
    printed: bytes
    complaints: list[str]


class Commands:
    """Runs commands on one instance."""

    def __init__(self, instance: Instance) -> None:
        self.instance = instance
        self._place = place_words(*instance.place)

    def leads_to(self, instance: Instance) -> bool:
        return self.instance.is_same_as(instance)

    def ids_of(self, jobs: Sequence[Any]) -> list[str]:
        """Returns the ids of the jobs and futures, and of those in lists."""
        check_ids(self.instance, jobs)
        return [text_of(job) for job in flatten_lists(jobs)]

    def run(self, name: str, operands: Sequence[Any], options: Mapping[str, Any]) -> Output:
        """Raises whatever the command refuses, and passes its warnings on."""
        check_ids(self.instance, options.values())
        words = [*name.split(), *self._place, *option_words(options), "--", *map(text_of, operands)]
        answer, printed = self.instance.ask("run_command", [join_words(words)])
        if answer.get("needs_rotad"):
            output = _run_in_rotad(words)
        else:
            output = Output(answer["status"], bytes(printed), answer["complaints"])
        for complaint in output.complaints:
            if complaint.startswith("warning: "):
                warnings.warn(complaint.removeprefix("warning: "), RuntimeWarning, stacklevel=4)
        return output

    def rows(
        self, name: str, operands: Sequence[Any], options: Mapping[str, Any]
    ) -> list[dict[str, Any]]:
        printed = self.run(name, operands, {**options, "json": True}).printed
        return [json.loads(line) for line in printed.splitlines()]


def _run_in_rotad(words: Sequence[str]) -> Output:
    """Runs a command that needs the actors or the plugins, which the library does not hold."""
    done = subprocess.run(
        [library_folder() / "rotad", *words],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        check=False,
    )
    lines = done.stderr.decode(errors="replace").splitlines()
    complaints = [line.removeprefix("rota: ") for line in lines]
    if done.returncode != 0:
        kind = InputError if done.returncode == _BAD_INPUT_STATUS else Error
        raise kind("\n".join(complaints) or f"`rota {words[0]}` ended with {done.returncode}")
    return Output(0, done.stdout, complaints)
