"""Sends some jobs to the instance as one submission. python/binding/submitting.cpp reads it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from rota._native import Connection
from rota._submissions import Common, Submission
from rota._values import Payload, Value


class _Pieces:
    """Numbers the templates and payloads of a submission, and their stored values."""

    def __init__(self) -> None:
        self.pieces: list[bytes] = []
        self.values: dict[Value, int] = {}
        self.stored: list[tuple[int, list[int]]] = []
        self._shared: dict[Payload, int] = {}

    def add(self, payload: Payload) -> int:
        place = len(self.pieces)
        self.pieces.append(payload.data)
        if payload.values:
            numbers = [self.values.setdefault(one, len(self.values)) for one in payload.values]
            self.stored.append((place, numbers))
        return place

    def add_once(self, payload: Payload) -> int:
        if payload not in self._shared:
            self._shared[payload] = self.add(payload)
        return self._shared[payload]


def _describe_common(common: Common, pieces: _Pieces) -> dict[str, Any]:
    return {
        "template": pieces.add_once(Payload(common.template)),
        "setup": pieces.add_once(common.setup),
        "function": pieces.add_once(common.function),
        "label": f"{common.module}.{common.name}",
        "name": common.name.rpartition("<locals>.")[2],
    }


def submit(connection: Connection, jobs: Sequence[Submission]) -> tuple[int, list[str]]:
    """Returns the first job's id and the instance's warnings, once all the jobs are durable.

    Each input of a job must have an id, or be an earlier one of these jobs.
    """
    pieces = _Pieces()
    places = {job: place for place, job in enumerate(jobs, 1)}
    commons: list[dict[str, Any]] = []
    numbers: dict[tuple[Any, ...], int] = {}
    entries = []
    for job in jobs:
        assert job.common is not None
        first, stored_before = len(pieces.pieces), len(pieces.stored)
        for arguments in job.arguments:
            pieces.add(arguments)
        has_stored_arguments = len(pieces.stored) > stored_before
        key = job.common, job.array, job.inputs, has_stored_arguments
        number = numbers.setdefault(key, len(commons))
        if number == len(commons):
            inputs = [
                (places[other] if other.id is None else other.id, position, other.id is None)
                for other, position in job.inputs
            ]
            commons.append(
                _describe_common(job.common, pieces)
                | {
                    "array": job.array,
                    "inputs": inputs,
                    "has_stored_arguments": has_stored_arguments,
                }
            )
        entries.append((number, first))
    for value in pieces.values:
        if value.description is None:
            value.description = connection.ask("describe_argument", [value.content])[0]["value"]
    answer, _ = connection.ask(
        "submit_calls",
        [b"".join(pieces.pieces), *[value.content for value in pieces.values]],
        sizes=[len(piece) for piece in pieces.pieces],
        values=[value.description for value in pieces.values],
        stored=pieces.stored,
        commons=commons,
        jobs=entries,
    )
    return answer["first"], answer["warnings"]
