"""Keeps the id of one instance's job from being taken for another instance's."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Protocol

from rota._native import Instance
from rota._options import flatten_lists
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
    issuers = {one._issuer(): one for one in flatten_lists(values) if isinstance(one, HasId)}
    for issuer, value in issuers.items():
        if not issuer.leads_to(instance):
            raise InputError(f"{value!r} is of another instance, so its id means another job here")
