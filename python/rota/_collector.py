"""The thread that brings an executor the outcomes of its calls."""

from __future__ import annotations

from typing import Any

from rota._ledger import Ledger, give_up
from rota._native import Connection
from rota._submissions import Outcome


def collect(connection: Connection, ledger: Ledger) -> None:
    """Hands each outcome to its receiver, until the ledger is closed and watches nothing."""
    try:
        while (calls := ledger.take_newly_watched()) is not None:
            answer, data = connection.ask("collect_results", add=calls, wake=ledger.wake_descriptor)
            _deliver(ledger, answer["results"], bytes(data))
    except BaseException as error:
        give_up(ledger, ledger.note_broken(error), error.with_traceback(None))
    finally:
        connection.close()
        ledger.close_descriptors()


def _deliver(ledger: Ledger, results: list[Any], data: bytes) -> None:
    over = []
    start = 0
    for id, position, has_completed, size, stored, failure in results:
        outcome = Outcome(has_completed, data[start : start + size], stored, failure)
        start += size
        for job in ledger.watchers_of(id):
            if (receiver := job.receiver) is not None and receiver._deliver(position, outcome):
                over.append(job)
    if over:
        ledger.note_over(over)
    ledger.count_ends(len(results))
