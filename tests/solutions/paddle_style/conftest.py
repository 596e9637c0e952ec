"""Small pictures and list files, made on the spot."""

import warnings

import numpy as np
import pytest
from PIL import Image


@pytest.fixture(scope="session")
def paddle(peer):
    with warnings.catch_warnings(action="ignore"):
        return peer("paddle")


@pytest.fixture
def write(tmp_path):
    """`write(text, "a.jpg")`: a list file, beside empty files of those names."""

    def make(text, *names, encoding="utf-8", name="train.txt"):
        for picture in names:
            (tmp_path / picture).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / picture).touch()
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return make


@pytest.fixture
def pets(tmp_path):
    """A list of 20 cats, 10 dogs and 10 fish. A picture's red is its place; the rest is noise."""
    generator, lines = np.random.default_rng(0), []
    for place, label in enumerate([0] * 20 + [1] * 10 + [2] * 10):
        pixels = generator.integers(256, size=(20 + place, 37, 3), dtype=np.uint8)
        pixels[..., 0] = place
        path = tmp_path / "pets" / ["cat", "dog", "fish"][label] / f"{place:02}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(path)
        lines.append(f"{path.parent.name}/{path.name} {label}\n")
    (tmp_path / "pets" / "all.txt").write_text("".join(lines), encoding="utf-8")
    return tmp_path / "pets" / "all.txt"
