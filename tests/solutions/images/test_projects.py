"""Folds, one channel, HEIC, and predicting new images."""

import sys

import pytest
import torch
from PIL import Image
from torchvision import transforms as v1

from solutions import DataError, image_folder, images, load_preparation, paddle_style


def epoch(loader):
    return torch.cat([batch for batch, _ in loader])


def test_each_image_is_in_one_fold_and_the_statistics_are_fitted_for_each(load):
    folds = [load(folds=4, fold=fold, normalize=False) for fold in range(4)]
    assert [sorted(each.valid.dataset.targets) for each in folds] == [[0, 1]] * 4
    assert len(torch.cat([epoch(each.valid) for each in folds]).unique(dim=0)) == 8
    assert len(torch.cat([epoch(folds[0].train), epoch(folds[0].valid)]).unique(dim=0)) == 8
    means = {load(folds=4, fold=fold, normalize=True).preparation.mean for fold in (0, 1)}
    assert len(means) == 2
    with pytest.raises(ValueError, match="together"):
        load(folds=4)


def test_the_loader_of_a_preparation_keeps_the_order_and_says_what_each_image_was(
    load, pixels, tmp_path_factory
):
    folder, preparation = tmp_path_factory.mktemp("new"), load(normalize=True).preparation
    photos = list(map(Image.fromarray, pixels[:5]))
    paths = [str(folder / f"{number}.png") for number in range(5)]
    for photo, path in zip(photos, paths, strict=True):
        photo.save(path)
    (folder / "Thumbs.db").touch()
    tensor = torch.from_numpy(pixels[:5]).permute(0, 3, 1, 2)
    for source, keys in ((folder, paths), (paths, paths), (photos, range(5)), (tensor, range(5))):
        batches = list(preparation.loader(source, batch_size=2))
        assert [len(batch) for batch, _ in batches] == [2, 2, 1]
        assert [key for _, some in batches for key in some] == list(keys)
        assert epoch(batches).equal(preparation(photos))
    batch, names = next(iter(preparation.loader(paths[::-1], device="meta")))
    assert (batch.is_meta, list(names)) == (True, paths[::-1])

    (folder / "4.png").write_bytes(b"")  # Nothing is read before its turn.
    batches = iter(preparation.loader(folder, batch_size=2))
    next(batches)
    with pytest.raises(DataError, match=r"4\.png: the file is empty"):
        list(batches)


def test_a_list_file_needs_no_labels_to_be_predicted(tmp_path):
    for name in ("a 1.png", "b.png"):
        Image.new("RGB", (4, 4)).save(tmp_path / name)
    (file := tmp_path / "new.txt").write_bytes(b"b.png 3\na 1.png\n")
    [(_, paths)] = paddle_style.Preparation().loader(file)
    assert list(paths) == [str(tmp_path / "b.png"), str(tmp_path / "a 1.png")]
    file.write_bytes(b"b.png\nc.png\n")
    with pytest.raises(DataError, match=r"line 2: .*c\.png"):
        paddle_style.Preparation().loader(file)


def test_decode_gives_the_names_of_labels_and_refuses_logits():
    preparation = paddle_style.Preparation(classes=["cat", "dog"])
    assert preparation.decode(torch.tensor([[1], [0]])) == ["dog", "cat"]
    assert (preparation.decode(1), preparation.decode([])) == ("dog", [])
    for wrong, cause in ((torch.zeros(3, 2), "argmax"), ([-1], "no label -1"), (2, "no label 2")):
        with pytest.raises(ValueError, match=cause):
            preparation.decode(wrong)
    with pytest.raises(ValueError, match="label_map="):
        paddle_style.Preparation().decode(0)


@pytest.mark.parametrize("load", ["image_folder"], indirect=True)
def test_one_channel_at_a_size_that_is_not_square(load, pixels, tmp_path):
    fast, plain = (load((6, 10), channels=1, augment=True, fast=on) for on in (True, False))
    assert epoch(fast.train).equal(epoch(plain.train))
    fast.preparation.save(tmp_path / "saved.json")
    preparation, paths = load_preparation(tmp_path / "saved.json"), fast.valid.dataset.paths
    expected = epoch(plain.valid)
    assert expected.shape == (2, 1, 6, 10) and epoch(fast.valid).equal(expected)
    assert epoch(preparation.loader(paths)).equal(expected)
    photo = images.to_pil(images.read_image(paths[0]))
    for image in (photo, photo.convert("L"), v1.PILToTensor()(photo.convert("L"))):
        assert preparation(image).equal(expected[:1])

    recipe = v1.Compose([v1.Resize((8, 8)), v1.ToTensor(), v1.Normalize([0.5], [0.5])])
    found = epoch(load(channels=1, transform=recipe).valid)[0]
    torch.testing.assert_close(found, recipe(photo.convert("L")))
    for options in ({"channels": 2}, {"channels": 1, "normalize": "imagenet"}):
        with pytest.raises(ValueError, match="channels="):
            load(**options)


def test_a_very_oblong_size_keeps_seven_eighths_of_an_image_of_its_shape():
    ramp = torch.linspace(0, 255, 800).byte().expand(3, 8, 800)
    prepared = image_folder.Preparation([], (8, 800), None, None)(ramp)
    assert [prepared.min(), prepared.max()] == pytest.approx([1 / 16, 15 / 16], abs=0.01)


def test_heic_is_read_upright_where_its_package_is_installed(peer, pixels, tmp_path, monkeypatch):
    peer("pillow_heif").register_heif_opener()
    (path := tmp_path / "a" / "IMG_1.HEIC").parent.mkdir()
    photo, exif = Image.fromarray(pixels[0]).resize((96, 64)), Image.Exif()
    exif[0x0112] = 6
    photo.save(path, exif=exif.tobytes(), quality=95)
    upright = images.from_pil(photo.rotate(-90, expand=True))
    assert (images.read_image(path).float() - upright).abs().mean() < 3
    loaders = image_folder.load(tmp_path, 8, valid=0, test=0, augment=False)
    assert epoch(loaders.train).equal(loaders.preparation(path))

    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(DataError, match="cut short"):
        images.read_image(path)
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    with pytest.raises(DataError, match="pip install pillow-heif"):
        images.read_image(path)
