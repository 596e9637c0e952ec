import io
import sys

import numpy as np
import pytest
import torch
from matplotlib import pyplot
from matplotlib.figure import Figure
from PIL import Image
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from torch.utils.tensorboard import SummaryWriter
from torchvision import transforms
from torchvision.transforms import v2

from solutions import show

RGB = np.arange(6 * 8 * 3, dtype=np.uint8).reshape(6, 8, 3)
IMAGE = Image.fromarray(RGB)
MEAN, STD = [0.4, 0.5, 0.6], [0.1, 0.2, 0.3]


@pytest.fixture
def trace(monkeypatch, capsys):
    """Call `trace`, and give back its printed lines and its figure's panels."""

    def call(*arguments, **options):
        figure = Figure()
        monkeypatch.setattr(pyplot, "figure", lambda: figure)
        monkeypatch.setattr(pyplot, "show", lambda: None)
        show.trace(*arguments, **options)
        lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
        return lines, figure.axes

    return call


def drawn(panel):
    return (np.asarray(panel.images[0].get_array()) * 255).round()


@pytest.mark.parametrize("group", [transforms.Compose, v2.Compose, list, tuple])
def test_each_step_is_described_and_drawn(trace, group):
    inner = group([transforms.ToTensor(), torch.nn.Sequential(v2.Normalize([0.5], [0.5]))])
    lines, panels = trace(group([v2.CenterCrop((2, 4)), inner]), IMAGE)
    assert lines == [
        "0. input PIL image RGB 8 wide, 6 high, from 0 to 143",
        "1. CenterCrop PIL image RGB 4 wide, 2 high, from 54 to 89",
        "2. ToTensor float32 [3, 2, 4] from 0.2118 to 0.349 on cpu",
        "3. Normalize float32 [3, 2, 4] from -0.5765 to -0.302 on cpu",
        "Drawn with Normalize undone.",
    ]
    for panel, wanted in zip(panels, [RGB, *[RGB[2:4, 2:6]] * 3], strict=True):
        assert np.array_equal(drawn(panel), wanted)
    assert panels[1].get_title() == "1. CenterCrop\n2 high, 4 wide"


def test_the_failing_step_is_marked_and_ends_the_trace(trace):
    steps = [transforms.Resize(3), transforms.Normalize(MEAN, STD), transforms.ToTensor()]
    lines, panels = trace(steps, IMAGE)
    assert lines[2] == "2. Normalize <-- fails here"
    assert lines[3].startswith("TypeError: ")
    assert len(lines) == 4
    assert ["fails here" in panel.get_title() for panel in panels] == [False, False, True]


def test_steps_that_work_in_place_change_neither_the_input_nor_earlier_panels(trace):
    image = transforms.ToTensor()(IMAGE)
    twice = [v2.Normalize(MEAN, STD, inplace=True), transforms.Normalize(STD, MEAN, inplace=True)]
    _, panels = trace(twice, image)
    assert [np.array_equal(drawn(panel), RGB) for panel in panels] == [True] * 3
    assert image.equal(transforms.ToTensor()(IMAGE))


def test_damage_done_after_normalize_is_not_hidden(trace):
    steps = transforms.Compose([transforms.ToTensor(), v2.Normalize(MEAN, STD), v2.ToPILImage()])
    _, panels = trace(steps, IMAGE)
    assert np.array_equal(drawn(panels[-1]), steps(IMAGE))


def test_a_random_group_stays_one_step(trace):
    lines, panels = trace(v2.RandomApply([v2.Grayscale()], p=0), IMAGE)
    assert lines[1].startswith("1. RandomApply PIL image RGB")
    assert len(panels) == 2


@pytest.mark.parametrize(
    ("steps", "image", "note"),
    [
        (v2.Resize(3), RGB, "v2 skips NumPy arrays"),
        ([v2.ToImage(), v2.ToDtype(torch.float32)], RGB, "from 0 to 143, not 0 to 1"),
        ([transforms.ToTensor(), lambda image: image / 255], RGB, "looks black"),
        (v2.CenterCrop(2), torch.ones(5, 3, 4, 4), "Only the first"),
    ],
)
def test_silent_bugs_get_a_note(trace, steps, image, note):
    assert note in trace(steps, image)[0][-1]


def test_values_that_are_no_images_are_still_described(trace):
    lines, panels = trace([np.ones, torch.from_numpy, torch.flatten], (2, 2))
    assert lines[-1] == "3. flatten float64 [4] all 1 on cpu"
    assert ["cannot" in panel.get_title() for panel in panels] == [True, False, False, True]


def test_tensorboard_gets_true_pixels_and_the_error(trace, tmp_path):
    steps = [transforms.ToTensor(), v2.Normalize(MEAN, STD), transforms.ToTensor()]
    with SummaryWriter(tmp_path) as writer:
        trace(steps, IMAGE, title="mine", writer=writer)
        events = EventAccumulator(str(tmp_path)).Reload()
    tags = ["mine/00 input", "mine/01 ToTensor", "mine/02 Normalize"]
    assert events.Tags()["images"] == tags
    for tag in tags:
        (event,) = events.Images(tag)
        assert np.array_equal(Image.open(io.BytesIO(event.encoded_image_string)), RGB)
    (error,) = events.Tensors("mine/03 ToTensor/text_summary")
    assert error.tensor_proto.string_val[0].startswith(b"TypeError")


def test_a_file_and_an_ascii_console(tmp_path, monkeypatch):
    console = io.TextIOWrapper(io.BytesIO(), encoding="ascii", write_through=True)
    monkeypatch.setattr(sys, "stdout", console)
    show.trace(Image.open, tmp_path / "猫.png", path=tmp_path / "steps.png")
    assert b"\\u732b.png" in console.buffer.getvalue()
    with Image.open(tmp_path / "steps.png") as figure:
        assert figure.width > 200


@pytest.mark.parametrize(
    ("pipeline", "remedy"), [(IMAGE, "trace.pipeline, image"), ([v2.ToImage], "brackets")]
)
def test_refusals(trace, pipeline, remedy):
    with pytest.raises(TypeError, match=remedy):
        trace(pipeline, IMAGE)
