"""The names of nbgrader that we override or read, and that its documentation does not promise.

When one of these fails after an upgrade of nbgrader, start in `course/nbgrader_internals.py`.
"""

import inspect

import pytest
from nbgrader import api, preprocessors
from nbgrader.apps import NbGraderAPI
from nbgrader.converters import Autograde, GenerateAssignment
from nbgrader.coursedir import CourseDirectory
from nbgrader.exchange.default import ExchangeCollect
from nbgrader.server_extensions.formgrader import base
from nbgrader.server_extensions.validate_assignment import handlers

from autograde.course.nbgrader_internals import build_step, converter_of

METHODS = [
    (Autograde, "start", []),
    (Autograde, "init_notebooks", []),
    (Autograde, "init_assignment", ["assignment_id", "student_id"]),
    (Autograde, "convert_single_notebook", ["notebook_filename"]),
    (Autograde, "init_single_notebook_resources", ["notebook_filename"]),
    (Autograde, "write_single_notebook", ["output", "resources"]),
    (GenerateAssignment, "init_assignment", ["assignment_id", "student_id"]),
    (GenerateAssignment, "convert_single_notebook", ["notebook_filename"]),
    (preprocessors.Execute, "setup_kernel", ["kwargs"]),
    (preprocessors.Execute, "preprocess_cell", ["cell", "resources", "index"]),
    (preprocessors.AssignLatePenalties, "init_plugin", []),
    (ExchangeCollect, "do_copy", ["src", "dest", "log"]),
    (NbGraderAPI, "autograde", ["assignment_id", "student_id", "force", "create"]),
]
ATTRIBUTES = [
    (base, ["NbGraderAPI"]),
    (handlers, ["Validator"]),
    (Autograde, ["assignments", "exporter", "coursedir"]),
    (preprocessors.AssignLatePenalties, ["plugin_inst"]),
    (api.BaseCell, ["grades", "comments"]),
    (api.Grade, ["cell", "cell_id", "notebook_id"]),
    (api.Comment, ["cell", "cell_id", "notebook_id"]),
    (api.SubmittedAssignment, ["student_id", "assignment_id"]),
]


@pytest.mark.parametrize(("owner", "name", "parameters"), METHODS)
def test_a_method_is_still_there(owner, name, parameters):
    assert list(inspect.signature(getattr(owner, name)).parameters) == ["self", *parameters]


@pytest.mark.parametrize(("owner", "names"), ATTRIBUTES)
def test_the_attributes_are_still_there(owner, names):
    assert [name for name in names if not hasattr(owner, name)] == []


def test_autograde_has_no_step_that_we_have_not_considered():
    """`course/grading/steps.py` replaces or drops most of these, by their classes."""
    converter = Autograde(coursedir=CourseDirectory())
    steps = [*converter.sanitize_preprocessors, *converter.autograde_preprocessors]
    assert [step.__name__ for step in steps] == [
        *("ClearOutput", "DeduplicateIds", "OverwriteKernelspec", "OverwriteCells"),
        *("CheckCellMetadata", "Execute", "IgnorePattern", "ClearMetadataPreprocessor"),
        *("LimitOutput", "SaveAutoGrades", "AssignLatePenalties", "CheckCellMetadata"),
    ]


def test_cells_are_saved_between_losing_their_answers_and_their_hidden_tests():
    steps = [step.__name__ for step in GenerateAssignment(CourseDirectory()).preprocessors]
    wanted = ["ClearSolutions", "SaveCells", "ClearHiddenTests"]
    assert [name for name in steps if name in wanted] == wanted


def test_a_step_finds_its_converter_and_its_kernel():
    converter = Autograde(coursedir=CourseDirectory())
    step = build_step(preprocessors.Execute, converter.exporter_class(parent=converter))
    assert converter_of(step) is converter
    assert step.km is None
