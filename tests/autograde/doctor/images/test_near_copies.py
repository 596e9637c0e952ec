import io

import numpy as np
import pytest
from PIL import Image, ImageDraw

from autograde import audit
from autograde.doctor import image_copies
from solutions import data, vision

RESAMPLING = Image.Resampling


def near_groups(diagnosis):
    return [group for one in diagnosis.findings if "near" in one.id for group in one.places]


@pytest.mark.parametrize("source", ["starter", "real"])
def test_resized_and_resaved_images_are_found(tmp_path, real_file, source):
    root = real_file("flowers") if source == "real" else data.locate("flowers-starter")
    originals = sorted(root.glob("*/*.jpg"))[::18]
    for number, path in enumerate(originals):
        with Image.open(path) as image:
            (tmp_path / f"{number:02}-a.jpg").write_bytes(path.read_bytes())
            image.save(tmp_path / f"{number:02}-b.jpg", quality=50)
            image.resize((224, 224), RESAMPLING.BILINEAR).save(tmp_path / f"{number:02}-c.png")
            half = image.resize((image.width // 2, image.height // 2))
            half.save(tmp_path / f"{number:02}-d.jpg")
    groups = near_groups(audit(tmp_path))
    assert [[name[:2] for name in group] for group in groups] == [
        [f"{number:02}"] * 4 for number in range(len(originals))
    ]


def test_a_copy_that_was_set_upright_is_found(tmp_path, plant, image):
    exif = Image.Exif()
    exif[274] = 6
    plant("a.jpg", exif=exif)
    plant("b.jpg", content=image("a.jpg").transpose(Image.Transpose.ROTATE_270))
    assert near_groups(audit(tmp_path)) == [["a.jpg", "b.jpg"]]


def test_tiny_garments_are_not_taken_for_each_other(tmp_path, plant, found):
    loader = vision.load("fashion-mnist-starter", batch_size=300, valid=0).test
    images = (next(iter(loader))[0][:, 0] * 255).round().byte().numpy()
    for number, pixels in enumerate(images):
        plant(f"{number}.png", content=Image.fromarray(pixels))
    plant("copy.jpg", content=Image.fromarray(images[7]), quality=95)
    assert found(audit(tmp_path)) == {"pictures-near-copies": ("note", [["7.png", "copy.jpg"]])}


def test_one_backdrop_with_other_objects_or_colours(tmp_path, plant, image):
    for number in range(4):
        scene = image("backdrop").resize((320, 240))
        ImageDraw.Draw(scene).circle((60 + 60 * number, 100), 10, fill="white", outline="black")
        plant(f"scene{number}.png", content=scene)
    for name, colour in {"red": (200, 50, 50), "green": (20, 150, 10)}.items():  # As bright.
        shape = Image.new("RGB", (200, 200), "white")
        ImageDraw.Draw(shape).circle((100, 100), 70, fill=colour)
        plant(f"{name}.png", content=shape)
    assert near_groups(audit(tmp_path)) == []


def test_blank_images_are_noted_and_not_paired(tmp_path, plant, found):
    for side in (50, 60):
        plant(f"{side}.png", content=Image.new("RGB", (side, side), "white"))
    assert found(audit(tmp_path)) == {"pictures-blank": ("note", [["50.png"], ["60.png"]])}


def test_a_crowd_of_lookalikes_is_not_compared_in_all_pairs(image, monkeypatch):
    compared, are_alike = [], image_copies.are_alike
    monkeypatch.setattr(
        image_copies, "are_alike", lambda *pair: compared.append(1) or are_alike(*pair)
    )
    backdrop = np.asarray(image("backdrop").resize((64, 64)))
    random, index, count = np.random.default_rng(0), image_copies.CopySearch(io.BytesIO()), 300
    for number in range(count):
        speckled = (backdrop + random.normal(0, 25, (64, 64, 1))).clip(0, 255).astype(np.uint8)
        thumbnail = image_copies.thumbnail_of(
            Image.fromarray(speckled), None, shorter_side=500, is_grey=False
        )
        index.add(number, thumbnail)
    index.add("copy", thumbnail)
    assert index.groups() == [[count - 1, "copy"]]
    assert index.crowded
    assert count < len(compared) <= 8 * count
