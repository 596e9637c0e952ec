"""Write a student's feedback page: nbgrader's own, made easier to read."""

import re
from typing import Any

from nbgrader.converters import GenerateFeedback

from autograde.course._converting import KeepsCause, convert
from autograde.course._folder import Course

# nbgrader's page lacks the styles for what Markdown becomes.
_STYLE = """<style>
.anchor-link { display: none; }
.rendered_html table { margin: 0.5em 0 1em; }
.rendered_html th, .rendered_html td {
  padding: 0.3em 1.2em 0.3em 0; border-bottom: 1px solid #ddd; text-align: left;
}
</style>"""


class _Feedback(KeepsCause, GenerateFeedback):
    def write_single_notebook(self, output: str, resources: dict[str, Any]) -> None:
        # The list at the top calls every exercise "Test cell".
        page = re.sub(r'(<a href="#([\w-]+?)(?:_check)?">)Test cell<', r"\1\2<", output)
        super().write_single_notebook(page.replace("</head>", f"{_STYLE}</head>", 1), resources)


def write_feedback(course: Course, chapter: str, student: str) -> None:
    """Write ``feedback/STUDENT/CHAPTER`` from the graded notebook and the gradebook."""
    convert(course.tool(_Feedback, chapter, student, force=True))
