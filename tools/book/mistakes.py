"""The index from error message to cause. Its messages are raised afresh for each build."""

import contextlib
import tempfile
import tomllib
import warnings
from collections import defaultdict
from functools import cache
from html import escape
from pathlib import Path
from typing import Any, NamedTuple

import cv2
from PIL import Image

from autograde.checking.display import with_code
from autograde.checking.tracebacks import describe_error
from autograde.i18n import catalogue

EXAMPLES = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
SET_UP = """\
import pickle, random
from collections import Counter
from pathlib import Path

import cv2, numpy as np, pandas as pd, torch, torch.nn.functional as F
from PIL import Image
from torch.utils.data import DataLoader, Dataset, IterableDataset, Subset, TensorDataset
from torchvision import datasets, transforms as T
from torchvision.transforms import v2

tensor = torch.ones(4, 3)
weights = torch.ones(2, requires_grad=True)
array = np.ones((4, 3))
frame = pd.DataFrame({"a": [1.0, 2.0], "b": [3.0, 4.0]}, index=[5, 6])
image = Image.new("RGB", (9, 9))
target = "a"
"""


class Mistake(NamedTuple):
    code: str
    message: str
    #: The key of the sentence that a check would say.
    cause: str | None


@cache
def mistakes() -> list[Mistake]:
    """Each example, with the error that it raises here."""
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_ERROR)  # Of the absent file.
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.chdir(folder),
        warnings.catch_warnings(action="ignore"),
    ):
        Path("empty").mkdir()
        Path("notes.txt").write_text("text", "utf-8")
        Image.effect_noise((64, 64), 50).save("whole.png")
        Path("half.png").write_bytes(Path("whole.png").read_bytes()[:999])
        examples = (code for codes in EXAMPLES.values() for code in codes)
        return [_run(code, Path(folder, f"{number}.py")) for number, code in enumerate(examples)]


def _run(code: str, file: Path) -> Mistake:
    file.write_text(code, "utf-8")  # Some rules read the line that raised.
    names: dict[str, Any] = {"__name__": "__main__"}
    exec(SET_UP, names)
    try:
        exec(compile(code, file, "exec"), names)
    except Exception as error:
        described = describe_error(error)
        return Mistake(code, described["error"], described["cause"])
    raise ValueError(f"mistakes.toml: this code raises no error.\n{code}\nReplace it.")


def error_index(language: str) -> str:
    """The page, as Markdown: a section for each type of error, with each message's cause."""
    words = catalogue(language)["book"]
    causes = {key: " ".join(text.split()) for key, text in catalogue(language)["causes"].items()}
    sections: dict[str, dict[tuple[str, str], str]] = defaultdict(dict)
    for code, message, cause in mistakes():
        if cause:
            sections[message.partition(":")[0]].setdefault((message, cause), code)
    parts = [
        f"# {words['errors']}",
        words["errors intro"],
        f'<div><input id="error-filter" type="search" placeholder="{words["paste"]}" '
        f'aria-label="{words["paste"]}"><div id="error-matches" aria-live="polite" '
        f'data-none="{words["no match"]}"></div></div>',
    ]
    for kind, entries in sorted(sections.items()):
        parts.append(f"## {kind}")
        parts += [
            f'<div class="mistake"><samp>{escape(message)}</samp> <p>{with_code(causes[cause])}</p>'
            # A blank line would end the HTML block.
            f"<pre>{escape(code).replace(chr(10), '&#10;')}</pre></div>"
            for (message, cause), code in sorted(entries.items())
        ]
    parts += [f"## {words['set-up']}", words["set-up intro"], f"```python\n{SET_UP}```"]
    return "\n\n".join(parts)
