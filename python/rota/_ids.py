"""Keeps the id of one instance's job from being taken for another instance's."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import Any, Protocol

from rota._native import Instance, join_words
from rota._options import place_words, spread_lists
from rota.errors import InputError


class Issuer(Protocol):
    """An executor's session or a client's commands, from which ids come."""

    def leads_to(self, instance: Instance) -> bool: ...


class HasId:
    """A job or a future. It stands for its id, which means it only in its own instance."""

    def _issuer(self) -> Issuer:
        raise NotImplementedError


def check_ids(instance: Instance, values: Iterable[Any]) -> None:
    """Refuses the jobs and futures of other instances, among the values and in their lists."""
    issuers = {one._issuer(): one for one in spread_lists(values) if isinstance(one, HasId)}
    for issuer, value in issuers.items():
        if not issuer.leads_to(instance):
            raise InputError(f"{value!r} is of another instance, so its id means another job here")


def _host_and_folder(instance: Instance) -> tuple[str, str]:
    if instance.host_and_folder is None:
        words = ["status", "--json", *place_words(*instance.place)]
        status = json.loads(bytes(instance.ask("run_command", [join_words(words)])[1]))
        instance.host_and_folder = status["host"], status["dir"]
    return instance.host_and_folder


def are_same(one: Instance, other: Instance) -> bool:
    """A folder, an access file and a path in a tree may all lead to one instance."""
    return one.place == other.place or _host_and_folder(one) == _host_and_folder(other)
