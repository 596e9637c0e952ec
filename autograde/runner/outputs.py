"""Turn a kernel's messages into a cell's outputs, from which nbgrader reads the mark."""

import math
import re
from dataclasses import dataclass
from typing import Any

from nbformat import NotebookNode, from_dict

from autograde.checking.marks import Mark
from autograde.i18n import say

TEXT_PER_CELL = 100_000  # characters
OUTPUTS_PER_CELL = 100
PER_NOTEBOOK = 20_000_000  # characters of text and of encoded images
IMAGES = ("image/png", "image/jpeg")
#: The errors that the runner itself writes into a cell. A kernel cannot send one of these.
STOPS = ("TimedOut", "KernelDied", "NotPassed")
_LONGEST_ERROR = 10_000
_BASE64 = re.compile(r"[A-Za-z0-9+/=\s]+")


@dataclass
class OutputBudget:
    """What a notebook may still show."""

    left: int = PER_NOTEBOOK
    #: Only in a run for the notebook's own author: a kernel can forge reports.
    keeps_reports: bool = False


class Outputs:
    """One cell's outputs, and what in them bears on a mark, which no flood may push out."""

    def __init__(self, budget: OutputBudget) -> None:
        self.kept: list[NotebookNode] = []
        #: The text of the cell's last value.
        self.result: str | None = None
        #: The scores that the kernel showed for itself, as ``autograde.expect`` does.
        self.scores: list[float] = []
        self.wrote_to_stderr = False
        self._budget = budget
        self._text_left = TEXT_PER_CELL
        self._is_cut = False

    def add(self, kind: str, content: dict[str, Any]) -> None:
        """Take one message from the kernel's output channel."""
        if kind == "stream":
            self._add_stream("stderr" if content["name"] == "stderr" else "stdout", content["text"])
        elif kind in ("display_data", "execute_result"):
            if kind == "execute_result":
                self.result = str(content["data"].get("text/plain"))[:100]
            if summary := content.get("metadata", {}).get("loaderlab"):
                self.scores = [min([float(summary["score"]), *self.scores])]
            is_kept = summary and self._budget.keeps_reports
            self._add_display(content["data"], {"loaderlab": summary} if is_kept else {})
        elif kind == "error" and len(self.kept) <= OUTPUTS_PER_CELL:
            lines = self._fitting("\n".join(map(str, content["traceback"]))[-_LONGEST_ERROR:])
            name = "Exception" if str(content["ename"]) in STOPS else content["ename"]
            self.kept.append(error_output(name, content["evalue"], lines))
        elif kind == "clear_output":
            self.kept = [output for output in self.kept if output.output_type == "error"]

    def _add_stream(self, name: str, text: str) -> None:
        self.wrote_to_stderr |= name == "stderr"
        if not (text := self._fitting(text)):
            return
        if self.kept and self.kept[-1].get("name") == name:
            self.kept[-1].text += text
        else:
            self._append(output_type="stream", name=name, text=text)

    def _add_display(self, shown: dict[str, Any], metadata: dict[str, Any]) -> None:
        data = {"text/plain": self._fitting(shown.get("text/plain", ""))}
        for kind in IMAGES:
            if isinstance(image := shown.get(kind), str) and _BASE64.fullmatch(image):
                if len(image) <= self._budget.left and len(self.kept) < OUTPUTS_PER_CELL:
                    self._budget.left -= len(image)
                    data[kind] = image
                else:
                    self._is_cut = True
        if any(data.values()) or metadata:
            self._append(output_type="display_data", data=data, metadata=metadata)

    def _append(self, **fields: Any) -> None:
        if len(self.kept) < OUTPUTS_PER_CELL:
            self.kept.append(from_dict(fields))
        else:
            self._is_cut = True

    def _fitting(self, text: str) -> str:
        part = _text(text, min(self._text_left, self._budget.left))
        self._text_left -= len(part)
        self._budget.left -= len(part)
        self._is_cut |= len(part) < len(text)
        return part

    def finished(self) -> list[NotebookNode]:
        """The outputs, with a last line if some were left out."""
        if not self._is_cut:
            return list(self.kept)
        told = {"output_type": "stream", "name": "stdout", "text": f"\n{say('stopped', 'flood')}\n"}
        return [*self.kept, from_dict(told)]


def error_output(name: object, value: object, traceback: str = "") -> NotebookNode:
    """An error as a notebook holds it."""
    name, value = _text(name, 100), _text(value, 1000)
    lines = [traceback or f"{name}: {value}"]
    return from_dict({"output_type": "error", "ename": name, "evalue": value, "traceback": lines})


def _text(value: object, longest: int) -> str:
    """Half a surrogate pair can be sent as JSON, but not saved as UTF-8."""
    return str(value)[:longest].encode("utf-8", "replace").decode("utf-8")


# Give a test cell the outputs from which nbgrader reads the mark that it earned.
#
# nbgrader takes silence for full marks, an error or any stderr for none, and a last number for the
# mark. So whatever the kernel showed is made harmless, and then the verdict is added.


def mark_test(cell: NotebookNode, outputs: Outputs, scores: list[float], is_whole: bool) -> bool:
    """Finish ``cell.outputs``, and tell whether the cell earned all its points.

    ``scores`` come from the judges. ``is_whole`` says that the cell ran to its end, and that
    every check was judged.
    """
    points = float(cell.metadata.nbgrader.points)
    # A warning or a progress bar is no failure, unless the test itself speaks through stderr.
    failed_on_stderr = outputs.wrote_to_stderr and "stderr" in cell.source
    for output in cell.outputs:
        if output.get("name") == "stderr" and not failed_on_stderr:
            output.name = "stdout"
    has_error = any(output.output_type == "error" for output in cell.outputs)
    if has_error or failed_on_stderr or not is_whole:
        if not has_error:
            cell.outputs.append(error_output("NotPassed", say("stopped", "no result")))
        return False
    share = min([1.0, *scores, *(score for score in outputs.scores if score >= 0)])
    last_number = _as_mark(outputs.result)
    mark = Mark(min(round(share * points, 6), last_number))
    if mark >= points:
        return True
    mark.points = points
    texts = [output.get("data", {}).get("text/plain") for output in cell.outputs]
    if last_number < math.inf and outputs.result in texts:
        del cell.outputs[texts.index(outputs.result)]  # The mark takes its place.
    result = {
        "output_type": "execute_result",
        "execution_count": cell.execution_count,
        "data": mark._repr_mimebundle_(),
        "metadata": {},
    }
    cell.outputs.append(from_dict(result))
    return False


def _as_mark(result: str | None) -> float:
    """As in nbgrader, a cell's last value limits its mark only if it is a number, 0 or more."""
    try:
        number = float(result or "")
    except ValueError:
        return math.inf
    return number if number >= 0 else math.inf
