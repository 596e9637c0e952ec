import nbclient
import nbformat
import numpy as np
import pytest
import torch
from matplotlib import pyplot
from matplotlib.figure import Figure
from PIL import Image
from torchvision.transforms import v2

from solutions import show

BYTES = torch.arange(2 * 3 * 5 * 8, dtype=torch.uint8).reshape(2, 3, 5, 8)
RGB = BYTES.permute(0, 2, 3, 1).numpy()
MEAN, STD = [0.4, 0.5, 0.6], [0.1, 0.2, 0.3]


@pytest.fixture
def draw(monkeypatch):
    """Call `grid`, and give back the figure that it would have shown."""

    def call(*arguments, **options):
        figure = Figure()
        monkeypatch.setattr(pyplot, "figure", lambda: figure)
        monkeypatch.setattr(pyplot, "show", lambda: None)
        show.grid(*arguments, **options)
        return figure

    return call


def pixels(figure):
    return np.stack([axes.images[0].get_array() for axes in figure.axes])


def captions(figure):
    return [" ".join(axes.get_title().split()) for axes in figure.axes]


@pytest.mark.parametrize(
    ("images", "options"),
    [
        (BYTES, {}),
        (RGB, {}),
        (RGB[..., ::-1].copy()[..., ::-1], {}),
        (list(BYTES), {}),
        ([Image.fromarray(image) for image in RGB], {}),
        ((BYTES / 255).requires_grad_(), {}),
        (v2.Normalize(MEAN, STD)(BYTES / 255), {"mean": MEAN, "std": STD}),
        (RGB / 127.5 - 1, {"mean": 0.5, "std": 0.5}),
    ],
)
def test_every_form_of_a_colour_batch_is_drawn_alike(draw, images, options):
    figure = draw(images, **options)
    np.testing.assert_allclose(pixels(figure), RGB / 255, atol=1e-6)
    assert figure.get_supxlabel() == ""


@pytest.mark.parametrize("images", [BYTES[:, 0], BYTES[:, :1], RGB[..., :1]])
def test_grey_keeps_its_brightness(draw, images):
    np.testing.assert_allclose(pixels(draw(images)), RGB[..., [0, 0, 0]] / 255, atol=1e-6)


def test_labels_tell_three_grey_images_from_one_in_colour(draw):
    assert len(draw(BYTES[0]).axes) == len(draw(BYTES[0], 2).axes) == 1
    assert len(draw(BYTES[0], [0, 1, 2]).axes) == 3


@pytest.mark.parametrize(
    ("image", "span"),
    [
        (torch.tensor([[-2.0, -1.0, 2.0]]), "-2 to 2"),
        (torch.tensor([[0.0, 50.0, 200.0]]), "0 to 200"),
        (Image.fromarray(np.array([[0, 1000, 4000]], np.uint16)), "0 to 4000"),
    ],
)
def test_values_out_of_range_are_rescaled_with_a_note(draw, image, span):
    figure = draw(image)
    assert pixels(figure)[0, 0, :, 0].tolist() == [0, 0.25, 1]
    assert span in figure.get_supxlabel()


def test_an_image_scaled_twice_says_why_it_is_black(draw):
    assert "brightest value is only" in draw(BYTES / 255 / 255).get_supxlabel()


def test_nan_is_marked(draw):
    figure = draw(torch.tensor([[torch.nan, 0.5]]))
    assert pixels(figure)[0, 0].tolist() == [[1, 0, 1], [0.5, 0.5, 0.5]]
    assert "NaN" in figure.get_supxlabel()


def test_only_wrong_predictions_are_marked(draw):
    figure = draw(BYTES, torch.tensor([0, 1]), classes=["cat", "dog"], predictions=np.zeros(2, int))
    assert captions(figure) == ["cat", "dog predicted cat"]
    right, wrong = (axes.spines["top"].get_linewidth() for axes in figure.axes)
    assert wrong > right


def test_a_mistake_between_two_classes_of_one_name_is_marked(draw):
    figure = draw(BYTES, [0, 1], classes=["crane", "crane"], predictions=[0, 0])
    assert captions(figure) == ["crane", "crane predicted crane"]


def test_a_name_and_its_number_are_the_same_answer(draw):
    figure = draw(BYTES, ["cat", "dog"], classes=["cat", "dog"], predictions=[0, 1])
    assert captions(figure) == ["cat", "dog"]


def test_rows_are_as_high_as_the_tallest_image_needs(draw):
    wide, square, tall = (torch.zeros(10, 1, height, 20) for height in (10, 20, 40))
    low, usual, mixed = (
        draw(batch).get_figheight() for batch in (wide, square, [*wide, *tall[:1]])
    )
    assert low < 0.7 * usual
    assert mixed == usual


def test_a_long_batch_is_cut_with_a_note(draw):
    figure = draw(torch.zeros(1000, 1, 4, 4), range(1000), limit=3)
    assert captions(figure) == ["0", "1", "2"]
    assert figure.get_supxlabel() == "The first 3 of 1,000."


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ([[]], {}, "no images"),
        ([torch.zeros(784)], {}, r"Cannot draw float32 \[784\]"),
        ([torch.zeros(2, 5, 8, 8)], {}, "1 or 3 channels"),
        ([[BYTES, torch.tensor([0, 1])]], {}, r"grid\(images, labels\)"),
        ([BYTES, [0]], {}, "2 images but 1 labels"),
        ([BYTES, [0, -1]], {"classes": ["a", "b"]}, "holds -1"),
        ([BYTES], {"predictions": [0, 1]}, "true labels"),
        ([BYTES, [0, 1]], {"predictions": torch.eye(2)}, "argmax"),
        ([BYTES / 255], {"mean": MEAN}, "both mean= and std="),
        ([BYTES], {"columns": 0}, "1 or more"),
    ],
)
def test_what_cannot_be_drawn_is_refused(draw, arguments, options, message):
    with pytest.raises(ValueError, match=message):
        draw(*arguments, **options)


def test_a_file_is_written_whatever_the_labels_hold(tmp_path):
    red = Image.new("RGB", (8, 8), "red")
    show.grid([red, red.resize((3, 20))], ["$5 to $_", "b"], path=tmp_path / "grid.png")
    with Image.open(tmp_path / "grid.png") as written:
        assert (np.asarray(written)[..., :3] == (255, 0, 0)).all(axis=2).mean() > 0.2


@pytest.mark.cuda
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs an NVIDIA GPU")
def test_images_on_a_gpu(draw):
    figure = draw(BYTES.cuda(), torch.arange(2).cuda())
    np.testing.assert_allclose(pixels(figure), RGB / 255, atol=1e-6)


def test_a_notebook_shows_each_call_once():
    sources = [
        "import torch\nfrom solutions import show\nx = torch.rand(2, 1, 8, 8)\nshow.grid(x)",
        "kept = show.grid(x)",
        "for _ in range(2):\n    show.grid(x)",
        "show.describe(torch.ones(2))",
    ]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sources)))
    *drawn, described = (cell.outputs for cell in nbclient.execute(notebook).cells)
    images = [["image/png" in output.get("data", {}) for output in cell] for cell in drawn]
    assert images == [[True], [True], [True, True]]
    assert [output.data["text/plain"] for output in described] == ["float32 [2] all 1 on cpu"]
