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


def _stand_in_for(name: str) -> type:
    """Returns what can be unpickled in place of a script's function or class, and fails when used.

    A process of a `multiprocessing.Pool` that cannot unpickle its work dies, and the pool hangs.
    """
    if name.startswith("__"):
        raise AttributeError(name)

    def fail(*_: Any, **__: Any) -> None:
        text = "{} is defined in __main__, which a call cannot give to a process that it starts by "
        raise RuntimeError(
            text.format(name) + "spawn or forkserver: move it to a module, or use fork"
        )

    members = {"__init__": fail, "__call__": fail, "__getattr__": fail}
    return type(name, (), dict(members, __setstate__=lambda self, state: None))


if __name__ == "__main__":
    main()
elif __name__ == "__mp_main__":
    __getattr__ = _stand_in_for
