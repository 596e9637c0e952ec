"""What a ``load`` fitted on the training split, and its saved form.

The file is JSON: ``{"format": "loaderlab-preparation", "kind": …, "version": …, "state": {…}}``.
Each kind numbers its own versions, and ``from_state`` must go on reading every older one.
"""

import json
import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from operator import methodcaller
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, ClassVar, Self

from solutions.errors import DataError
from solutions.files import read_bytes, write_whole

_FORMAT = "loaderlab-preparation"
# A file names its kind, and only these classes are ever imported.
_KINDS = {
    kind: f"solutions.{kind}:Preparation"
    for kind in ("image_folder", "paddle_style", "tabular", "text", "vision")
} | {"text_classification": "solutions.text:ClassificationPreparation"}
_REMEDY = "Give the file that `preparation.save(path)` wrote."


class BasePreparation(ABC):
    """Prepares new raw data exactly as the training data was prepared. Call it with that data."""

    kind: ClassVar[str]
    version: ClassVar[int]

    @abstractmethod
    def state(self) -> dict[str, Any]:
        """Everything that was fitted, as JSON values."""

    @classmethod
    @abstractmethod
    def from_state(cls, state: dict[str, Any], version: int) -> Self:
        """Rebuild from what ``state`` returned, in this or any earlier ``version``."""

    def save(self, path: str | Path) -> None:
        """Write versioned JSON that :func:`solutions.load_preparation` brings back.

        Args:
            path: The file to write. If writing is interrupted, an earlier file stays whole.
        """
        header = {"format": _FORMAT, "kind": self.kind, "version": self.version}
        saved = header | {"state": self.state()}
        plain = methodcaller("item")  # An argument may have been a NumPy number.
        text = json.dumps(saved, ensure_ascii=False, allow_nan=False, indent=1, default=plain)
        write_whole(Path(os.path.expanduser(path)), text + "\n")


def decode_labels(labels: Any, classes: Sequence[Any]) -> Any:
    """The class of one label, or a list with the class of each of ``[N]`` labels.

    >>> decode_labels([1, 0], ["cat", "dog"]), decode_labels(1, ["cat", "dog"])
    (['dog', 'cat'], 'dog')
    """
    import torch  # Here, so that `import solutions` stays quick.

    values = torch.as_tensor(labels)
    if values.ndim > 1 or (values.is_floating_point() and values.numel()):
        raise ValueError(
            f"decode takes whole-number labels [N], not {values.dtype} {list(values.shape)}. "
            "Turn a model's logits into labels with logits.argmax(dim=1)."
        )
    numbers = values.reshape(-1).tolist()
    if wrong := [label for label in numbers if not 0 <= label < len(classes)]:
        raise ValueError(f"There is no label {wrong[0]}: they run from 0 to {len(classes) - 1}.")
    return [classes[label] for label in numbers] if values.ndim else classes[numbers[0]]


def load_preparation(path: str | Path) -> Any:
    """Bring back a saved preparation, of any kind. No code is unpickled.

    Args:
        path: The file that ``preparation.save(path)`` wrote.

    Returns:
        The ``Preparation`` of the module whose ``load`` made it.

    >>> import tempfile
    >>> from solutions import tabular
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     tabular.load("iris").preparation.save(Path(folder, "iris.json"))
    ...     load_preparation(Path(folder, "iris.json")).classes
    ['setosa', 'versicolor', 'virginica']
    """
    content = read_bytes(path)
    try:
        saved = json.loads(content)
    except ValueError as error:
        raise DataError(f"{path}: not JSON, or cut short ({error}).\n{_REMEDY}") from error
    if not isinstance(saved, dict) or saved.get("format") != _FORMAT:
        raise DataError(f"{path}: this JSON is not a saved preparation.\n{_REMEDY}")

    kind, version = saved.get("kind"), saved.get("version")
    if not isinstance(kind, str) or not isinstance(version, int) or version < 1:
        raise DataError(f'{path}: its "kind" or "version" is missing or damaged.\n{_REMEDY}')
    preparation = resolve_name(_KINDS[kind]) if kind in _KINDS else None
    if preparation is None or version > preparation.version:
        raise DataError(
            f'{path}: a newer Loaderlab saved this ("{kind}", version {version}).\n'
            "Upgrade Loaderlab to open it."
        )
    try:
        return preparation.from_state(saved["state"], version)
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise DataError(f"{path}: its contents are damaged ({error!r}).\n{_REMEDY}") from error
