"""The three exercises of a problem: name the bugs, fix the pipeline, and test for them.

A student's notebook does not know which bugs it has. Their key does, and the grader runs that as
the model notebook, so only the judges outside the student's kernel are told.
"""

import copy
import inspect
import tempfile
import textwrap
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image

from autograde import probes
from autograde.checking.exercise import Case, Exercise, Record, register
from autograde.checking.findings import Criterion, Finding, Unjudgeable
from autograde.checking.tracebacks import describe_error
from autograde.doctor.bug_bank.pipelines import PIPELINES, Pipeline
from autograde.practical.draws import draw_practice
from solutions import DataError

_IMPORTS = (
    "import numpy as np",
    "import pandas as pd",
    "import torch",
    "from torch.utils.data import DataLoader, Dataset, IterableDataset, RandomSampler, "
    "TensorDataset",
)
_KNOWN_BUGS = {bug for pipeline in PIPELINES.values() for bug in pipeline.bugs}
_RIGHT_PIPELINES = 3


def imports_for(pipelines: Iterable[Pipeline]) -> str:
    """The lines that these pipelines' code needs above it."""
    return "\n".join([*_IMPORTS, *(line for item in pipelines for line in item.imports)])


def as_function(name: str, arguments: Iterable[str], body: str) -> str:
    """The source of a function."""
    return f"def {name}({', '.join(arguments)}):\n{textwrap.indent(body.rstrip(), '    ')}"


class Problem:
    """Registers the exercises ``bugs_N``, ``fixed_N`` and ``test_N``, and a ``_runs`` of each.

    Args:
        number: N, the problem's place in its paper.
        kind: The id of its pipeline.
        given: The pipeline that the paper shows.
        practice: The seed of a practice paper, whose checks then tell everything.

    >>> problem = Problem(1, "stream-1", given=print)
    >>> [array.shape[1:] for array in problem.example()]
    [(5,), ()]
    """

    def __init__(
        self, number: int, kind: str, given: Callable[..., Any], *, practice: int | None = None
    ) -> None:
        if kind not in PIPELINES:
            raise DataError(f'"{kind}" is a problem of a newer Loaderlab.\nUpdate Loaderlab.')
        self._number, self._pipeline, self._given = number, PIPELINES[kind], given
        self._example = self._pipeline.draw(np.random.default_rng(0))
        self._folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        self._add("bugs", "_runs", _one_case, _probe_names, _names_are_known)
        self._add("fixed", "_runs", self._data, _probe_pipeline, _gives_loaders)
        self._add("test", "_runs", _one_case, self._try_test, lambda case, record: ())
        for part, probe in (
            ("bugs", _probe_names),
            ("fixed", _probe_pipeline),
            ("test", _probe_test),
        ):
            # The grader sends the cases. Anything else that runs these has nothing to judge by.
            self._add(part, "", _no_key, probe, lambda case, record: ())
        if practice is not None:
            self.set_key(draw_practice(self._pipeline, practice).bugs)

    def example(self) -> Any:
        """A new copy of the made-up data: the pipeline's argument, or a tuple of them."""
        values = _arguments(self._example, Path(tempfile.mkdtemp(dir=self._folder.name)))
        return values[0] if len(values) == 1 else tuple(values)

    def set_key(self, bugs: Sequence[str]) -> None:
        """Have the three exercises judge a paper that has these bugs."""
        criteria = self._pipeline.bugs
        planted = {bug: criteria[bug] for bug in bugs}
        # As in any repair exercise, only what was broken earns, and breaking more costs.
        weights = Counter(planted.values())

        def judge_names(case: Case, record: Record) -> Iterator[Finding]:
            return _judge_names(_names(record), planted)

        # A misspelt name is now one wrong name, and does not cost the others their share.
        self._add("bugs", "_runs", _one_case, _probe_names, lambda case, record: ())
        # Nor does it matter how a test fails on the given pipeline, if it is right otherwise.
        self._add("test", "_runs", _marked_case, self._try_test, lambda case, record: ())
        self._add("bugs", "", _one_case, _probe_names, judge_names, weights)
        self._add("fixed", "", self._data, _probe_pipeline, self._judge_fix, weights)
        every = Counter(criteria.values())
        self._add("test", "", self._to_test, _probe_test, self._judge_test, every)

    def _add(
        self,
        part: str,
        suffix: str,
        cases: Callable[[np.random.Generator], Iterable[Case]],
        probe: Callable[[Any, Case], Record],
        judge: Callable[[Case, Record], Iterable[Finding]],
        weights: Counter[Criterion] | None = None,
    ) -> None:
        name = f"{part}_{self._number}{suffix}"
        register(Exercise(name, cases, probe, judge, weights or {"behaviour": 1}))

    def _data(self, random: np.random.Generator) -> list[Case]:
        return [{"data": self._pipeline.draw(random)} for _ in range(2)]

    def _judge_fix(self, case: Case, record: Record) -> list[Finding]:
        return self._pipeline.judge(case["data"], _loaders(record))

    def _to_test(self, random: np.random.Generator) -> list[Case]:
        """Right pipelines, and one with each bug. Neither a case nor its place says which it is."""
        pipeline = self._pipeline
        bodies = [
            pipeline.body((), lambda _, ways, turn=turn: ways[turn % len(ways)])  # type: ignore[misc]
            for turn in range(_RIGHT_PIPELINES)
        ]
        bodies += [
            pipeline.body([bug], lambda _, ways: ways[int(random.integers(len(ways)))])
            for bug in pipeline.bugs
        ]
        functions = [as_function("pipeline", pipeline.arguments, body) for body in bodies]
        return [
            {"source": f"{imports_for([pipeline])}\n{functions[index]}"}
            for index in random.permutation(len(functions))
        ]

    def _judge_test(self, case: Case, record: Record) -> Iterator[Finding]:
        bugs = self._pipeline.bugs_in(case["source"])
        if not bugs and record["failed"]:
            yield Finding("behaviour", "practical-false-alarm", {"code": record["code"]}).fatal()
        elif bugs and not record["failed"]:
            yield Finding(self._pipeline.bugs[bugs[0]], "practical-not-caught", {"name": bugs[0]})

    def _try_test(self, test: Any, case: Case) -> Record:
        """A test that fails the given pipeline has run too, and may well be right."""
        inspect.signature(test).bind(self._given)
        return _verdict(test, self._given, show_typos=not case.get("marked"))


def _one_case(random: np.random.Generator) -> list[Case]:
    return [{}]


def _marked_case(random: np.random.Generator) -> list[Case]:
    return [{"marked": True}]


def _no_key(random: np.random.Generator) -> list[Case]:
    raise DataError("Only `loaderlab class grade` can mark a practical.\nIt has each paper's key.")


# 1. Naming the bugs.


def _probe_names(answer: Any, case: Case) -> Record:
    names = answer()
    if isinstance(names, set | frozenset):
        names = sorted(names, key=str)
    return probes.snapshot([names] if isinstance(names, str) else names)


def _names(record: Record) -> set[str]:
    if record["kind"] != "sequence" or any(item["kind"] != "text" for item in record["items"]):
        raise Unjudgeable(Finding("behaviour", "practical-not-names"))
    return {item["text"].strip().lower().replace("_", "-") for item in record["items"]}


def _names_are_known(case: Case, record: Record) -> Iterator[Finding]:
    for name in sorted(_names(record) - _KNOWN_BUGS):
        yield Finding("behaviour", "practical-unknown-name", {"name": name[:60]}).fatal()


def _judge_names(named: set[str], planted: dict[str, Criterion]) -> Iterator[Finding]:
    """Each wrong name takes back the share of a right one."""
    for bug in sorted(planted.keys() - named):
        yield Finding(planted[bug], "practical-not-named", {"name": bug})
    earned = [planted[bug] for bug in sorted(planted.keys() & named)]
    for name in sorted(named - planted.keys()):
        finding = Finding("behaviour", "practical-not-there", {"name": name[:60]})
        yield replace(finding, criterion=earned.pop()) if earned else finding.fatal()


# 2. Fixing the pipeline.


def _arguments(data: dict[str, Any], folder: Path) -> list[Any]:
    """Plain data as a pipeline takes it: ``columns`` are a DataFrame, and ``files`` a folder."""
    values = []
    for value in copy.deepcopy(data).values():
        if isinstance(value, dict) and "columns" in value:
            import pandas as pd

            values.append(pd.DataFrame(value["columns"]))
        elif isinstance(value, dict):
            for name, content in value["files"].items():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                if isinstance(content, str):
                    (folder / name).write_text(content, encoding="utf-8")
                else:
                    Image.fromarray(content).save(folder / name)
            values.append(folder)
        else:
            values.append(value)
    return values


def _probe_pipeline(answer: Any, case: Case) -> Record:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        result = answer(*_arguments(case["data"], Path(folder)))
        record = probes.run_loaders(result)
        if record["kind"] == "sequence":
            for loader, recorded in zip(result, record["items"], strict=True):
                recorded["length"] = None
                with suppress(TypeError):  # A stream need not have one.
                    recorded["length"] = len(loader)
    return record


def _loaders(record: Record) -> list[Record]:
    items = record["items"] if record["kind"] == "sequence" else []
    if [item["kind"] for item in items] != ["loader", "loader"]:
        raise Unjudgeable(Finding("behaviour", "practical-not-loaders"))
    return items


def _gives_loaders(case: Case, record: Record) -> list[Finding]:
    _loaders(record)
    return []


# 3. Writing a test.


def _probe_test(test: Any, case: Case) -> Record:
    names: dict[str, Any] = {"__name__": "pipeline"}
    exec(case["source"], names)
    return _verdict(test, names["pipeline"])


def _verdict(test: Any, pipeline: Any, *, show_typos: bool = False) -> Record:
    """As in pytest, a test fails by raising anything. ``show_typos`` lets a NameError out."""
    try:
        result = test(pipeline)
    except Exception as error:
        described = describe_error(error)
        # An UnboundLocalError is no typo: a loop over an empty epoch leaves its variables unset.
        if described["is_placeholder"] or (show_typos and type(error) is NameError):
            raise
        return {"failed": True, "code": described["code"] or type(error).__name__}
    is_boolean = isinstance(result, bool | np.bool_) or getattr(result, "dtype", None) is torch.bool
    return {"failed": is_boolean and not np.all(np.asarray(result)), "code": "return False"}
