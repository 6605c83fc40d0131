"""Makes jobs of a function and its arguments."""

from __future__ import annotations

import functools
import os
import pickle
import sys
import sysconfig
from collections.abc import Iterable, Mapping
from typing import Any, Callable

from rota import _classes, _payload
from rota._future import Future
from rota._ids import check_ids
from rota._native import join_words
from rota._options import option_words, text_of
from rota._pickling import Pickler, Rules, dump, is_plain
from rota._session import Session
from rota._submissions import Common, Input, Scope, Submission
from rota._values import Pack, Payload, PayloadValues, Value
from rota.errors import InputError

PYTHON_VERSION = f"{sys.version_info.major}.{sys.version_info.minor}"

# Once the arguments of a `map` take this much, all but the smallest go into stored values.
_MOST_INLINE_BYTES_OF_A_MAP = 16 << 20
_LARGEST_INLINE_IN_A_LARGE_MAP = 256


def _own_path_entries() -> list[str]:
    """Returns the entries of `sys.path` that another installation of Python would lack."""
    installed = tuple(sysconfig.get_path(name) for name in ("stdlib", "platstdlib"))
    return [
        entry
        for entry in map(str, sys.path)
        if not entry.startswith(installed)
        and not entry.endswith(("site-packages", "dist-packages", ".zip"))
    ]


class Interpreters:
    """Describes the interpreters of one executor, as this process's state now calls for them."""

    def __init__(
        self, session: Session, initializer: Callable[..., object] | None, initargs: Iterable[Any]
    ) -> None:
        self.executor = int.from_bytes(os.urandom(8), "little")
        self._session = session
        self._initializer = (initializer, tuple(initargs))
        self._setup: tuple[list[str], Payload] | None = None
        self._pickled_initializer: Payload | None = None
        self.shares_globals: Callable[[dict[str, Any]], bool] | None = None
        """`setup` sets this test of whether the initializer has a function's globals too."""

    def setup(self) -> Payload:
        """Returns the payload from which a new interpreter prepares itself."""
        if self._setup is None or self._setup[0] != sys.path:
            if self._pickled_initializer is None:
                self._pickled_initializer = self._pickle_initializer()
            # The paths come first and apart, since the initializer may need them to be unpickled.
            data, stored = self._pickled_initializer
            paths = (sys.executable, list(map(str, sys.path)), _own_path_entries())
            setup = pickle.dumps((*paths, _classes.this_run, data), _payload.PROTOCOL)
            self._setup = list(sys.path), Payload(setup, stored)
        return self._setup[1]

    def _pickle_initializer(self) -> Payload:
        has_initializer = self._initializer[0] is not None
        values = PayloadValues(self._session.recent_values)
        rules = Rules(_refuse_future, (lambda _: True) if has_initializer else None)
        pickled = dump(self._initializer, "the initializer or its arguments", values, rules)
        if has_initializer:
            # The initializer keeps these globals alive, so no others can get their ids.
            ids = set(pickled.pickler.globals_ref)
            self.shares_globals = lambda namespace: id(namespace) in ids
        return values.payload(pickled.data)


def _refuse_future(value: Any) -> None:
    if isinstance(value, Future):
        raise InputError("a future cannot be among the initargs: pass it to the calls instead")


class Template:
    """Holds the options of calls, checked and joined with this process's folder and environment."""

    def __init__(self, session: Session, executor: int, options: Mapping[str, Any]) -> None:
        check_ids(session.instance, options.values())
        job_options = dict(options)
        python = job_options.pop("python", None)
        command = text_of(python or sys.executable)
        self._words = join_words(["submit", *option_words(job_options), "--", command])
        self._fields = {
            "executor": executor,
            "version": PYTHON_VERSION,
            "states_python": python is not None,
        }
        self._session = session
        self._made: tuple[str, dict[bytes, bytes], bytes] | None = None
        self.current()

    def current(self) -> bytes:
        # `os.environ` itself would decode every variable for each comparison.
        environment = getattr(os.environ, "_data", os.environb)
        folder = os.getcwd()
        made = self._made
        if made is None or made[0] != folder or made[1] != environment:
            _, template = self._session.instance.ask("make_template", [self._words], **self._fields)
            made = self._made = folder, dict(environment), bytes(template)
        return made[2]


def _names_of(function: Any) -> tuple[str, str]:
    while isinstance(function, functools.partial):
        function = function.func
    named = function if isinstance(getattr(function, "__qualname__", None), str) else type(function)
    return str(getattr(named, "__module__", None) or "builtins"), named.__qualname__


class SubmissionMaker:
    """Pickles one function, and then the arguments of one call or of each call of a `map`."""

    def __init__(
        self,
        session: Session,
        interpreters: Interpreters,
        template: Template,
        function: Any,
        reduce: Callable[[Any], Any] | None,
    ) -> None:
        if not callable(function):
            raise TypeError(f"{function!r} is not callable")
        self._session = session
        self._reduce = reduce
        self.futures: dict[Future[Any], int] = {}
        """This numbers the futures that the pickles so far have met."""
        self._futures_of_last: set[Future[Any]] = set()
        self._rules: Rules | None = Rules(self._reduce_future, interpreters.shares_globals)
        module, self._name = _names_of(function)
        values = PayloadValues(session.recent_values)
        pickled = dump(function, f"the function {self._name}", values, self._rules)
        self._pickler: Pickler | None = pickled.pickler
        self._common = Common(
            template.current(),
            interpreters.setup(),
            values.payload(pickled.data),
            module,
            self._name,
        )
        self._arguments: list[Payload] = []
        self._values: list[Value] = [*self._common.setup.values, *self._common.function.values]
        self._inline_bytes = 0
        self._pack: Pack | None = None

    def add_call(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
        """Returns whether the call has the same futures as the one before it."""
        futures_before, self._futures_of_last = self._futures_of_last, set()
        if not kwargs and all(map(is_plain, args)):
            data = _payload.PLAIN + pickle.dumps(args, _payload.PROTOCOL)
            if len(data) <= _LARGEST_INLINE_IN_A_LARGE_MAP:
                self._arguments.append(Payload(data))
                return not futures_before or len(self._arguments) == 1
        if self._inline_bytes > _MOST_INLINE_BYTES_OF_A_MAP and self._pack is None:
            self._pack = Pack()
        values = PayloadValues(self._session.recent_values, self._pack)
        data = dump(
            (args, kwargs),
            f"the arguments of {self._name}",
            values,
            self._rules,
            after=self._pickler,
            members=[*args, *kwargs.values()],
            room=_LARGEST_INLINE_IN_A_LARGE_MAP if self._pack else _payload.MOST_INLINE_BYTES,
        ).data
        self._inline_bytes += len(data)
        self._arguments.append(values.payload(data))
        self._values += self._arguments[-1].values
        return self._futures_of_last == futures_before or len(self._arguments) == 1

    def finish(self, scope: Scope) -> tuple[Submission, list[Value]]:
        """Returns the job, and all its stored values."""
        if self._pack is not None:
            self._pack.close()
        self._pickler, self._rules = None, None  # These would keep the arguments alive.
        inputs = tuple([Input(one._job, one._job.position) for one in self.futures])
        return Submission(scope, self._common, self._arguments, inputs), self._values

    def _reduce_future(self, value: Any) -> Any:
        if not isinstance(value, Future):
            return self._reduce(value) if self._reduce else None
        session = value._session
        if session is not self._session:
            if not session.leads_to(self._session.instance):
                raise InputError(f"{value!r} is of another instance: pass its result instead")
            session.await_durable(value._job)
        self._futures_of_last.add(value)
        return _payload.input_value, (self.futures.setdefault(value, len(self.futures)),)
