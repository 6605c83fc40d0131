"""What a script defines travels by value, and still means in a call what it means in the script."""

from support import run_script


def test_an_initializer_sets_the_globals_of_a_script(instance):
    printed = run_script(
        """
        import sys, rota
        model, seen = None, []
        def load(name):
            global model
            model = name.upper()
        def use(x):
            seen.append(x)
            return model
        def count():
            global calls
            calls = globals().get("calls", 0) + 1
            return calls
        with rota.Executor(dir=sys.argv[1], initializer=load, initargs=["net"], cpus=2) as pool:
            print(*pool.map(use, range(2)), [pool.submit(count).result() for _ in range(3)])
        """,
        instance.dir,
    )
    assert printed == "NET NET [1, 2, 3]"


def test_only_what_an_initializer_changes_overrules_the_submitter(instance):
    printed = run_script(
        """
        import sys, rota
        rate, settings, models = 0, {"depth": 0}, {}
        class Holder:
            model = None
        def helper():
            return "old"
        def setup():
            print(rate, settings, helper())
            models["a"] = Holder.model = "net"
        def step():
            return rate, settings["depth"], helper(), models["a"], Holder.model
        with rota.Executor(dir=sys.argv[1], initializer=setup) as pool:
            def helper():
                return "new"
            for rate in (1, 2):
                settings["depth"] = 10 * rate
                print(*pool.submit(step).result())
        """,
        instance.dir,
    )
    assert printed == "1 10 new net net\n2 20 new net net"


def test_a_class_of_a_script_comes_back_as_itself():
    printed = run_script(
        """
        import rota
        scale = 1
        class Box:
            def size(self):
                return scale
        with rota.Executor() as pool:
            box = pool.submit(Box).result()
        scale = 2
        print(type(box) is Box, box.size())
        """
    )
    assert printed == "True 2"


def test_a_later_run_of_a_script_gets_results_of_its_own_classes(instance):
    script = """
        import dataclasses, enum, sys, rota
        class Colour(enum.Enum):
            RED = 1
        @dataclasses.dataclass
        class Paint:
            colour: Colour
        with rota.Executor(dir=sys.argv[1], detach=True) as pool:
            if len(sys.argv) == 2:
                print(pool.submit(Paint, Colour.RED).id)
            else:
                print(pool.future(sys.argv[2]).result() == Paint(Colour.RED))
        """
    assert run_script(script, instance.dir, run_script(script, instance.dir)) == "True"


def test_a_scripts_cached_functions_and_process_pools_work_in_a_call(instance):
    printed = run_script(
        """
        import functools, multiprocessing, sys, rota
        @functools.cache
        def fibonacci(n):
            return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)
        def square(x):
            return x * x
        def squares():
            with multiprocessing.get_context("fork").Pool(2) as inner:
                return inner.map(square, [2, 3])
        with rota.Executor(dir=sys.argv[1]) as pool:
            print(pool.submit(fibonacci, 80).result(), pool.submit(squares).result())
        """,
        instance.dir,
    )
    assert printed == "23416728348467685 [4, 9]"


def test_a_future_overwrites_nothing_that_an_initializer_has_set(instance):
    printed = run_script(
        """
        import sys, rota
        offset = None
        class Model:
            scale = None
            def apply(self, x): return x * Model.scale + offset
        class Batch:
            def where(self): return offset
        def prepare(scale):
            global offset, model
            Model.scale, offset, model = scale, scale // 10, Model()
        def make_pool(scale):
            return rota.Executor(dir=sys.argv[1], initializer=prepare, initargs=[scale], cpus=2)

        bare = rota.Executor(dir=sys.argv[1])
        with make_pool(10) as small, make_pool(1000) as large:
            made = small.submit(Model)
            for argument in (made, made.result()):
                print(large.submit(lambda one: one.apply(2), argument).result())
            print(large.submit(lambda: model.apply(3)).result())
            print(large.submit(lambda one: one.where(), bare.submit(Batch)).result())
        """,
        instance.dir,
    )
    assert printed.split() == ["2100", "2100", "3100", "100"]


def test_functions_that_calls_have_made_keep_their_own_globals(instance):
    printed = run_script(
        """
        import sys, rota
        def prepare():
            global ready
            ready = 100
        def make(): return lambda: k + ready
        def call_both(one, other): return one(), other(), k

        with rota.Executor(dir=sys.argv[1], initializer=prepare) as pool:
            made = []
            for k in (1, 2):
                made.append(pool.submit(make))
            k = 3
            print(pool.submit(call_both, *made).result())
            print(pool.submit(call_both, *[one.result() for one in made]).result())
            print(made[0].result()())
        """,
        instance.dir,
    )
    assert printed.splitlines() == ["(101, 102, 3)", "(101, 102, 3)", "101"]


def test_a_result_carries_nothing_that_an_initializer_has_set(instance):
    printed = run_script(
        """
        import dataclasses, os, sqlite3, sys, rota
        database = None
        def prepare():
            global database
            database, Hit.table = sqlite3.connect(":memory:"), os.urandom(1 << 20)
        @dataclasses.dataclass
        class Hit:
            n: int
            def more(self): return select(self.n + len(self.table))
        def select(n): return database.execute("select ?", [n]).fetchone()[0]

        with rota.Executor(dir=sys.argv[1], initializer=prepare) as pool:
            hit = pool.submit(Hit, 1)
            print(hit.result() == Hit(1), pool.submit(lambda one: one.more(), hit).result())
        """,
        instance.dir,
    )
    assert printed == f"True {1 + (1 << 20)}"
    assert instance.stored_values() == []


def test_a_returned_function_keeps_what_an_initializer_has_set(instance):
    printed = run_script(
        """
        import functools, sys, rota
        def prepare():
            global factor
            factor = 10
        def scale(x): return x * factor
        def make():
            class Local:
                def __call__(self): return scale(5)
            return functools.partial(scale, 3), lambda: scale(4), Local()

        with rota.Executor(dir=sys.argv[1], initializer=prepare) as pool:
            print([pool.submit(lambda n: make()[n], n).result()() for n in range(3)])
        """,
        instance.dir,
    )
    assert printed == "[30, 40, 50]"


def test_an_object_keeps_its_class_when_the_name_is_bound_again(instance):
    printed = run_script(
        """
        import sys, rota
        class Model: pass
        def extend(base): return type("Extended", (base,), {})

        with rota.Executor(dir=sys.argv[1]) as pool:
            model = Model()
            first = pool.submit(lambda x: x, model)
            Model = extend(Model)
            for future in (first, pool.submit(lambda x, _: x, first, Model)):
                print(type(future.result()) is type(model))
        """,
        instance.dir,
    )
    assert printed.split() == ["True", "True"]


def test_an_earlier_runs_result_has_this_runs_classes_as_an_argument_too(instance):
    script = """
        import dataclasses, enum, sys, rota
        Split = enum.Enum("Split", sys.argv[2])
        @dataclasses.dataclass(frozen=True)
        class Row:
            split: Split
            x: int
            version = sys.argv[2].split()[-1]
        def load(): return {Row(Split.TRAIN, 1), Row(Split.TRAIN, 2), Row(Split.TEST, 4)}
        def total(rows, split=Split.TRAIN): return sum(r.x for r in rows if r.split is split)

        with rota.Executor(dir=sys.argv[1]) as pool:
            fresh = pool.submit(load)
            if len(sys.argv) == 3:
                sys.exit(print(fresh.id))
            old = pool.future(sys.argv[3])
            passed_on = pool.submit(list, old)
            print(total(old.result()), total(passed_on.result()))
            print(pool.submit(total, old).result(), pool.submit(total, passed_on).result())
            compare = lambda a, b: a == b and {row.version for row in [*a, *b]}
            print(*pool.submit(compare, old, fresh).result())
            print(*pool.submit(compare, fresh, old).result())
        """
    first = run_script(script, instance.dir, "TRAIN TEST")
    printed = run_script(script, instance.dir, "TRAIN TEST VALIDATE", first)
    assert printed.split() == ["3", "3", "3", "3", "VALIDATE", "VALIDATE"]


def test_each_call_finds_a_class_as_it_was_submitted(cluster):
    cluster.start("--cpus=1")
    printed = run_script(
        """
        import enum, os, sys, rota
        class Unit(enum.Enum):
            TEN = 10
        class Scaler:
            __slots__ = ("x",)
            mark = 5
            @classmethod
            def factor(cls):
                sys.kept = cls  # The class must outlive a garbage collection.
                cls().x = 0
                if not hasattr(cls, "cache"):
                    cls.cache = k * Unit.TEN.value + getattr(cls, "mark", 0)
                return cls.cache, os.getpid()

        with rota.Executor(dir=sys.argv[1]) as pool:
            seen = []
            for k in (1, 2, 3):
                if k == 3:
                    del Scaler.mark
                seen.append(pool.submit(lambda: Scaler.factor()).result())
        print([factor for factor, _ in seen], len({pid for _, pid in seen}))
        """,
        cluster.dir,
    )
    assert printed == "[15, 25, 30] 1"


def test_the_global_random_generators_are_those_of_the_worker(instance):
    printed = run_script(
        """
        import random as module, sys, numpy as np, rota
        from random import random
        from numpy.random import rand
        from scipy.stats import norm
        own = module.Random(1)
        def draw(seed):
            if seed is not None:
                module.seed(seed)
                np.random.seed(seed)
            return random(), rand(), norm.rvs()

        with rota.Executor(dir=sys.argv[1]) as pool:
            print(len({x for one in pool.map(draw, [None] * 4) for x in one}))
            print(list(pool.map(draw, range(4))) == list(map(draw, range(4))))
            print(pool.submit(lambda: own.random()).result() == own.random())
        """,
        instance.dir,
    )
    assert printed.split() == ["12", "True", "True"]


def test_a_spawned_process_says_that_it_lacks_the_scripts_definitions(instance):
    printed = run_script(
        """
        import multiprocessing, operator, sys, rota
        def square(x): return x * x
        class Point:
            def __init__(self): self.x = 1
        def outer(method, function, item):
            with multiprocessing.get_context(method).Pool(1) as processes:
                return processes.map_async(function, [item]).get(60)

        with rota.Executor(dir=sys.argv[1]) as pool:
            print(pool.submit(outer, "spawn", abs, -1).result())
            print(pool.submit(lambda: outer("spawn", square, 2)).exception())
            get_x = operator.attrgetter("x")
            print(pool.submit(lambda: outer("forkserver", get_x, Point())).exception())
        """,
        instance.dir,
    ).splitlines()
    assert printed[0] == "[1]"
    assert printed[1].startswith("square is defined in __main__")
    assert printed[2].startswith("Point is defined in __main__")
