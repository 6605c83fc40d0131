"""Runs one call after another, as the keeper sends them."""

from __future__ import annotations

import os
import pickle
import sys
import traceback
from typing import Any, Callable

from rota import _classes, _payload, _shared_globals
from rota._interpreter import process
from rota._interpreter.files import ResultFile, readable
from rota._interpreter.functions import copier_of
from rota._interpreter.link import Link
from rota._pickling import dump, dump_plainly, is_plain

_LONGEST_SUMMARY = 500
_OWN_FOLDER = os.path.dirname(os.path.dirname(__file__)) + os.sep


def _name_the_worker(error: ModuleNotFoundError) -> None:
    error.msg = (
        f"{error.msg} on worker {os.environ.get('ROTA_WORKER')}, whose Python is "
        f"{sys.executable}: install it there, or use cloudpickle.register_pickle_by_value"
    )
    error.args = (error.msg,)


def _initialise(data: bytes, paths: bytes) -> None:
    python, whole_path, own_entries, _classes.this_run, pickled = pickle.loads(data)
    first = whole_path if python == sys.executable else own_entries
    sys.path[:] = dict.fromkeys([*first, *sys.path])
    with _shared_globals.loading_initializer():
        ((initializer, arguments),) = _payload.load(readable(pickled, paths))
    if initializer is not None:
        with _shared_globals.running_initializer():
            initializer(*arguments)


def _describe(error: BaseException, is_from_initializer: bool) -> _payload.Raised:
    """Describes the exception for its future, and prints its traceback for `rota logs`."""
    if type(error) is ModuleNotFoundError and error.name is not None:
        _name_the_worker(error)
    frames = error.__traceback__
    while frames and frames.tb_frame.f_code.co_filename.startswith(_OWN_FOLDER):
        frames = frames.tb_next
    text = "".join(traceback.format_exception(type(error), error, frames))
    os.write(2, text.encode(errors="replace"))
    lines = traceback.format_exception_only(type(error), error)
    summary = next(line for line in lines if not line.startswith(" ")).strip()
    try:
        pickled = dump_plainly(error)
    except Exception:
        pickled = None
    return _payload.Raised(summary[:_LONGEST_SUMMARY], text, pickled, is_from_initializer)


class _Server:
    def __init__(self, link: Link) -> None:
        self._link = link
        self._process = process.Process()
        self._pid = os.getpid()
        self._function: Any = None
        vars(sys.modules["__main__"])["__getattr__"] = self._find_in_main
        # These are the payload of the last function, and what makes copies of it.
        self._last_function = b""
        self._copy_function: Callable[[], Any] | None = None

    def serve_call(self, parts: list[bytes]) -> bool:
        """Runs one call and replies. Returns whether the interpreter may take another."""
        variables, result_folder, setup, setup_paths = parts[:4]
        self._process.variables.begin_call(variables)
        file = ResultFile(result_folder)
        is_initialising = bool(setup)
        raised = None
        try:
            if is_initialising:
                self._process.variables.save()
                _initialise(setup, setup_paths)
                self._process.keep_initialised_state()
                is_initialising = False
            data = self._call(parts[4:], file)
        except BaseException as error:
            self._end_a_fork(1)
            file.discard()
            raised = _describe(error, is_initialising)
            data = dump(tuple(raised), "its exception", file).data
        may_stay = self._process.end_call() and not is_initialising
        self._link.reply(
            (1 if raised else 0, may_stay, *process.usage()),
            raised.summary.partition("\n")[0] if raised else "",
            data,
            file.paths(),
        )
        return may_stay

    def _call(self, parts: list[bytes], file: ResultFile) -> bytes:
        _classes.begin_call()
        try:
            if len(parts) == 4:
                function, args, kwargs = self._load_call(parts)
            else:
                function, args, kwargs = _classes.load_with_inputs(lambda: self._load_call(parts))
        finally:
            _payload.inputs.clear()
            # What the imports have set must stay, since they will not run again.
            self._process.variables.save()
        self._function = function
        try:
            result = function(*args, **kwargs) if kwargs else function(*args)
        finally:
            self._function = None
        self._end_a_fork(0)
        if is_plain(result):
            data = pickle.dumps(result, _payload.PROTOCOL)
            if len(data) <= _payload.MOST_INLINE_BYTES:
                return data
        return dump(result, f"the result, a {type(result).__qualname__}", file).data

    def _load_call(self, parts: list[bytes]) -> tuple[Any, Any, Any]:
        """Returns the function and its arguments. The parts after the first four are inputs."""
        _payload.inputs.clear()
        for place in range(4, len(parts), 2):
            _payload.inputs += _payload.load(readable(*parts[place : place + 2]))
        if parts[2].startswith(_payload.PLAIN):
            function = self._load_function(parts[0], parts[1], may_copy=len(parts) == 4)
            return function, pickle.loads(parts[2][1:]), None
        function, (args, kwargs) = _payload.load(readable(*parts[0:2]), readable(*parts[2:4]))
        return function, args, kwargs

    def _load_function(self, data: bytes, paths: bytes, may_copy: bool) -> Any:
        # Futures, stored values and an initializer's globals may differ under the same bytes.
        if not may_copy or paths or _shared_globals.is_in_use():
            return _payload.load(readable(data, paths))[0]
        if data == self._last_function and self._copy_function is not None:
            return self._copy_function()
        (function,) = _payload.load(readable(data, paths))
        if data != self._last_function:
            self._last_function, self._copy_function = data, copier_of(function)
        return function

    def _find_in_main(self, name: str) -> Any:
        """Lets pickle find what a call's script defines, as `multiprocessing` in a call needs."""
        namespace = getattr(getattr(self._function, "func", self._function), "__globals__", {})
        if name.startswith("__") or name not in namespace or namespace["__name__"] != "__main__":
            raise AttributeError(f"{name} is defined in __main__: move it to a module")
        return namespace[name]

    def _end_a_fork(self, status: int) -> None:
        """A process that a call has forked must not answer for that call."""
        if os.getpid() != self._pid:
            os._exit(status)


def serve(link: Link) -> None:
    server = _Server(link)
    while (parts := link.receive()) is not None and server.serve_call(parts):
        pass
