"""Write a practical as an ordinary nbgrader notebook, with its answers and hidden tests."""

import string
from collections.abc import Sequence
from typing import Any

from nbformat import NotebookNode, v4

from autograde.checking.findings import CRITERIA
from autograde.doctor.bug_bank.pipelines import Pipeline
from autograde.i18n import ENGLISH, NOTEBOOK_KEY, catalogue, fill, say
from autograde.i18n.language import current_language
from autograde.practical.checks import as_function, imports_for
from autograde.practical.draws import Variant, draw_practice

_POINTS = {"bugs": 1, "fixed": 1, "test": 2}
_KERNEL = {"display_name": "Python 3 (ipykernel)", "language": "python", "name": "python3"}


def key(title: str, variants: Sequence[Variant], student: str, code: str) -> NotebookNode:
    """One student's paper with its answers. ``code`` is what the paper is known by."""
    owner = say("practical", "owner", student=f"`{student}`", code=f"`paper-{code}`")
    return _notebook(title, owner, variants, f"# paper-{code}\n")


def outline(title: str, pipelines: Sequence[Pipeline]) -> NotebookNode:
    """What the papers of a class share. It has no pipeline and no answer."""
    variants = [Variant(pipeline, (), "") for pipeline in pipelines]
    notebook = _notebook(title, say("practical", "outline"), variants, "")
    for cell in notebook.cells:
        if cell.id.startswith("pipeline_"):
            cell.source = f"{cell.id} = None"
        elif cell.metadata.get("nbgrader", {}).get("solution"):
            cell.source = f"{cell.source.partition('### BEGIN')[0]}{_solution('pass', '    ')}"
    return notebook


def practice(pipelines: Sequence[Pipeline], seed: int) -> NotebookNode:
    """A paper with its answers, whose visible checks tell what is wrong."""
    variants = [draw_practice(pipeline, seed) for pipeline in pipelines]
    return _notebook(say("practical", "practice title"), "", variants, "", seed)


def _notebook(
    title: str, owner: str, variants: Sequence[Variant], stamp: str, seed: int | None = None
) -> NotebookNode:
    pipelines = [variant.pipeline for variant in variants]
    paragraphs = [
        "about",
        "parts",
        "shares",
        "any answer",
        "checks" if seed is None else "practice checks",
    ]
    bugs = sorted({bug for pipeline in pipelines for bug in pipeline.bugs})
    imports = "import autograde\nfrom autograde.practical import Problem"
    cells = [
        _text("paper", f"# {title}", owner),
        _text("rules", *(say("practical", name) for name in paragraphs)),
        _text(
            "bug_list",
            f"## {say('practical', 'list heading')}",
            _table("list", [(f"`{bug}`", say("practical-bugs", bug)) for bug in bugs]),
        ),
        _code("imports", f"{imports_for(pipelines)}\n\n{imports}"),
    ]
    for number, variant in enumerate(variants, start=1):
        cells += _problem(number, variant, stamp, seed)
    metadata: dict[str, Any] = {"kernelspec": _KERNEL, "language_info": {"name": "python"}}
    if (language := current_language()) != ENGLISH:
        metadata[NOTEBOOK_KEY] = language
    return v4.new_notebook(cells=cells, metadata=metadata)


def _problem(number: int, variant: Variant, stamp: str, seed: int | None) -> list[NotebookNode]:
    pipeline, arguments = variant.pipeline, variant.pipeline.arguments
    given, problem = f"pipeline_{number}", f"problem_{number}"
    variables = {name: f"{name}_{number}" for name in arguments}
    example = ", ".join(variables.values())
    options = "" if seed is None else f", practice={seed}"
    set_up = f'{problem} = Problem({number}, "{pipeline.id}", {given}{options})'
    cells = [
        _text(f"contract_{number}", *_contract(number, pipeline, variables)),
        _code(given, stamp + as_function(given, arguments, variant.body())),
        _code(f"example_{number}", f"{set_up}\n{example} = {problem}.example()"),
        v4.new_code_cell(
            f"# {say('practical', 'own space')}\n# next(iter({given}({example})[0]))",
            id=f"space_{number}",
        ),
    ]
    names = ", ".join(f'"{bug}"' for bug in variant.bugs)
    test = string.Template(pipeline.test_body()).substitute(variables)
    answers = {
        "bugs": ((), _solution(f"return [{names}]")),
        "fixed": (arguments, _solution(variant.body(fixed=True))),
        "test": (
            ("pipeline",),
            f"train_loader, valid_loader = pipeline({example})\n{_solution(test)}",
        ),
    }
    for part, (parameters, body) in answers.items():
        name, points = f"{part}_{number}", _POINTS[part]
        source = as_function(name, parameters, body)
        if part == "bugs" and seed is None:
            # Inside the markers, so that only the key tells the judges what was planted.
            tell = f"\n\n\n{problem}.set_key({name}())\n    ### END"
            source = source.replace("\n    ### END", tell)
        check = f'autograde.check("{name}", {name}, points={points})'
        if seed is None:
            check = (
                f'autograde.check("{name}_runs", {name}, points={points})\n'
                "### BEGIN HIDDEN TESTS\n"
                f'autograde.check("{name}", {name}, hidden=True, points={points})\n'
                "### END HIDDEN TESTS"
            )
        task = [say("practical", part, number=number)]
        if part == "test":
            task.append(say("practical", "test marks"))
        cells += [
            _text(f"{name}_task", *task),
            _code(name, source, solution=True, locked=False),
            _code(f"{name}_check", check, grade=True, points=points),
        ]
    return cells


def _contract(number: int, pipeline: Pipeline, variables: dict[str, str]) -> list[str]:
    own, shared = (catalogue()["practical-contracts"][name] for name in (pipeline.id, "all"))
    rules = [
        (say("terms", criterion), fill(texts[criterion], {}))
        for criterion in CRITERIA
        for texts in (own, shared)
        if criterion in texts
    ]
    example = ", ".join(f"`{name}`" for name in variables.values())
    return [
        f"## {say('practical', 'heading', number=number, title=fill(own['title'], {}))}",
        fill(own["data"], {}),
        say("practical", "returns", example=example),
        _table("contract", rules),
    ]


def _table(name: str, rows: list[tuple[str, str]]) -> str:
    lines = [f"| {first} | {second} |" for first, second in rows]
    return "\n".join([say("practical", f"{name} columns"), "|---|---|", *lines])


def _solution(code: str, indent: str = "") -> str:
    return f"### BEGIN SOLUTION\n{indent}{code.rstrip()}\n{indent}### END SOLUTION"


def _text(name: str, *paragraphs: str) -> NotebookNode:
    source = "\n\n".join(filter(None, paragraphs))
    return v4.new_markdown_cell(source, id=name, metadata=_role(name))


def _code(name: str, source: str, **role: Any) -> NotebookNode:
    return v4.new_code_cell(source, id=name, metadata=_role(name, **role))


def _role(name: str, **role: Any) -> dict[str, Any]:
    locked = {"grade": False, "solution": False, "task": False, "locked": True}
    return {"nbgrader": {"schema_version": 3, "grade_id": name, **locked, **role}}
