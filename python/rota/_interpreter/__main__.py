"""A keeper runs this file with the job's Python. Its argument is the version that calls need."""

import importlib.util
import os
import sys
from typing import Any

_CANNOT_EXECUTE = 126


def _load(name: str, path: str) -> Any:
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None
    assert spec.loader is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _find_problem(wanted: str) -> str:
    version = "%d.%d" % sys.version_info[:2]
    subject = "{} on worker {}".format(sys.executable, os.environ.get("ROTA_WORKER"))
    if version != wanted:
        text = "the call needs Python {}, and {} is Python {}: name another with python="
        return text.format(wanted, subject, version)
    if importlib.util.find_spec("cloudpickle") is None:
        return subject + " lacks the module cloudpickle: install it there with pip"
    return ""


def main() -> None:
    here = os.path.dirname(os.path.abspath(__file__))
    package = os.path.dirname(here)
    # The worker's own copy of Rota serves the calls, so its Python need not have Rota installed.
    sys.path[:] = [entry for entry in sys.path if entry != here] + [os.path.dirname(package)]
    link = _load("_rota_link", os.path.join(here, "link.py")).Link()
    problem = _find_problem(sys.argv.pop())
    if problem:
        print("rota: " + problem, file=sys.stderr, flush=True)
        link.receive()
        link.reply((_CANNOT_EXECUTE, 0, 0, 0), problem)
        return
    _load("rota", os.path.join(package, "__init__.py"))
    importlib.import_module("rota._interpreter.server").serve(link)


if __name__ == "__main__":
    main()
