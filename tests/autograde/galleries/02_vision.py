"""Answers to chapter 2: right ones unlike the model's, and wrong ones with their findings."""

import numpy as np
import torch
from torch.utils.data import DataLoader, Dataset, TensorDataset, default_collate
from torchvision import transforms as v1
from torchvision.datasets import FashionMNIST
from torchvision.transforms import v2


def colour(images):
    return torch.tensor(images).permute(0, 3, 1, 2) / 255


def picture_dataset(read=lambda image: image[None] / 255, label=int, apply=None, extra=0):
    class Answer(Dataset):
        def __init__(self, images, labels, transform=None):
            self.images, self.labels = images, labels
            self.transform = transform or (lambda image: image)

        def __len__(self):
            return len(self.labels) + extra

        def __getitem__(self, index):
            stored = self.images[index]
            image = apply(stored, self.transform) if apply else self.transform(read(stored))
            return image, label(self.labels[index])

    return Answer


def result_unused(stored, transform):
    image = stored[None] / 255
    transform(image)
    return image


class ScaledAhead(TensorDataset):
    def __init__(self, images, labels, transform=None):
        super().__init__(images[:, None] / 255, labels)
        self.transform = transform or torch.nn.Identity()

    def __getitem__(self, index):
        image, label = super().__getitem__(index)
        return self.transform(image), label


class LabelFirst(ScaledAhead):
    def __getitem__(self, index):
        return super().__getitem__(index)[::-1]


class AllLabels(ScaledAhead):
    def __getitem__(self, index):
        return super().__getitem__(index)[0], self.tensors[1]


class ScalesUnlessTransformed(ScaledAhead):
    def __init__(self, images, labels, transform=None):
        super().__init__(images * 255.0 if transform else images, labels, transform)


class TransformedAhead(ScaledAhead):
    def __init__(self, images, labels, transform=None):
        super().__init__(images, labels)
        if transform:
            self.tensors = transform(self.tensors[0]), labels


class StoresTheResult(ScaledAhead):
    def __getitem__(self, index):
        self.tensors[0][index], label = super().__getitem__(index)
        return self.tensors[0][index], label


class ScalesAtEachRead(ScaledAhead):
    def __init__(self, images, labels, transform=None):
        super().__init__(images, labels, transform)
        self.tensors[0].mul_(255)

    def __getitem__(self, index):
        self.tensors[0][index] /= 255
        return super().__getitem__(index)


def fashion(*steps, split=lambda train: train, shuffle=lambda train: train, **options):
    def answer(root, train, batch_size):
        dataset = FashionMNIST(root, split(train), v1.Compose(steps), download=True)
        return DataLoader(dataset, batch_size, shuffle(train), **options)

    return answer


def from_data(convert):
    def answer(root, train, batch_size):
        dataset = FashionMNIST(str(root), train)
        return DataLoader(TensorDataset(convert(dataset.data), dataset.targets), batch_size, train)

    return answer


def image_pair(train="tensor flip normalize", test="tensor normalize", **test_options):
    def answer(root, batch_size, mean, std):
        steps = {
            "tensor": v1.ToTensor(),
            "flip": v1.RandomHorizontalFlip(),
            "vertical": v1.RandomVerticalFlip(),
            "mirror": v1.RandomHorizontalFlip(p=1),
            "normalize": v1.Normalize(mean, std),
            "by_hand": lambda image: (image - mean) / std,
            "swapped": v1.Normalize(std, mean),
            "constants": v1.Normalize(0.5, 0.5),
        }
        return (
            fashion(*map(steps.get, train.split()))(root, True, batch_size),
            fashion(*map(steps.get, test.split()), **test_options)(root, False, batch_size),
        )

    return answer


def flipped_once(root, batch_size, mean, std):
    train, test = image_pair()(root, batch_size, mean, std)
    return DataLoader(list(train.dataset), batch_size, shuffle=True), test


def flipped_by_batch(root, batch_size, mean, std):
    def collate(samples):
        images, labels = default_collate(samples)
        return v2.RandomHorizontalFlip()(images), labels

    train, test = image_pair(train="tensor normalize")(root, batch_size, mean, std)
    return DataLoader(train.dataset, batch_size, shuffle=True, collate_fn=collate), test


def moments(images, dim=(0, 2, 3), **options):
    return images.mean(dim, **options), images.std(dim, **options)


def joined(loader):
    return torch.cat([images for images, _ in loader])


def two_passes(loader):
    count = sum(images[:, 0].numel() for images, _ in loader)
    mean = sum(images.sum((0, 2, 3)) for images, _ in loader) / count
    squares = sum(((x - mean[:, None, None]) ** 2).sum((0, 2, 3)) for x, _ in loader)
    return mean, (squares / count).sqrt()


def averaged(weighted):
    def answer(loader):
        statistics = [torch.stack(moments(images)).numpy() for images, _ in loader]
        weights = [len(images) if weighted else 1 for images, _ in loader]
        return tuple(torch.tensor(np.average(statistics, axis=0, weights=weights)).float())

    return answer


def from_totals(
    count=lambda images: images[:, 0].numel(), variance=lambda squares, mean: squares - mean**2
):
    def answer(loader):
        images = joined(loader)
        mean, squares = (values.sum((0, 2, 3)) / count(images) for values in (images, images**2))
        return mean, variance(squares, mean).sqrt()

    return answer


def mixed(loader):
    return moments(torch.cat([x.reshape(x.shape[1], -1) for x, _ in loader], dim=1), dim=1)


def reshaped_by_channel(loader):
    images = joined(loader)
    return moments(images.reshape(images.shape[1], -1), 1)


RIGHT = {
    "images_to_batch": [
        lambda images: v2.functional.to_dtype(images, torch.float32, scale=True)[:, None],
        lambda images: torch.stack([v1.ToTensor()(image.numpy()) for image in images]),
        lambda images: (images.double() * (1 / 255)).float().view(-1, 1, *images.shape[1:]),
    ],
    "colour_to_batch": [
        lambda images: torch.stack([v1.ToTensor()(image) for image in images]),
        lambda images: torch.from_numpy(np.moveaxis(images, -1, 1).astype("float32") / 255),
    ],
    "PictureDataset": [
        picture_dataset(read=lambda image: v1.ToTensor()(image.numpy())),
        picture_dataset(label=lambda label: np.int64(label.item())),
        ScaledAhead,
    ],
    "fashion_loader": [fashion(v1.ToTensor()), from_data(lambda data: data[:, None] / 255)],
    "mended_image_loaders": [
        image_pair(),
        image_pair("tensor by_hand flip", "tensor by_hand"),
        flipped_by_batch,
    ],
    "channel_statistics": [two_passes, lambda loader: moments(joined(loader))],
}

WRONG = {
    "images_to_batch": [
        (lambda images: images[:, None].float(), "unscaled"),
        (lambda images: images[:, None], "dtype unscaled"),
        (lambda images: images[:, None] / 256, "by-256"),
        (lambda images: images[:, None] / 255 / 255, "scaled-twice"),
        (lambda images: images[:, None] / images.max(), "stretched"),
        (lambda images: images[:, None] / 127.5 - 1, "normalised-unasked"),
        (lambda images: (images[:, None] // 255).float(), "rounded-away"),
        (lambda images: images[:, None].double() / 255, "dtype"),
        (lambda images: images[:, None].bfloat16() / 255, "dtype"),
        (lambda images: images / 255, "shape"),
        (lambda images: images[None] / 255, "shape"),
        (lambda images: images[..., None] / 255, "shape"),
        (lambda images: images.reshape(-1, 1, 28, 28) / 255, "error-at-line"),
        (lambda images: images.unsqueeze_(1) / 255, "argument-changed"),
        (lambda images: 1 - images[:, None] / 255, "pixels-changed"),
        (lambda images: images, "unchanged"),
        (lambda images: torch.zeros(len(images), 1, *images.shape[1:]), "untraceable"),
        (lambda images: torch.rand(len(images), 1, *images.shape[1:]), "untraceable"),
        (lambda images: images[:, None] / 225, "wrong-scale"),
    ],
    "colour_to_batch": [
        (lambda x: torch.tensor(x).reshape(len(x), 3, *x.shape[1:3]) / 255, "reshaped"),
        (lambda images: torch.tensor(images).transpose(1, 3) / 255, "transposed shape"),
        (lambda images: torch.tensor(images) / 255, "shape"),
        (lambda images: colour(images).flip(1), "channels-reversed"),
        (lambda images: colour(images).flip(3), "mirrored"),
        (lambda images: colour(images) * 255, "unscaled"),
        (lambda images: colour(images).squeeze(), "shape"),
        (lambda images: colour(images).numpy(), "not-tensor"),
        (lambda images: torch.tensor(images / 255).permute(0, 3, 1, 2), "dtype"),
        (lambda images: images.permute(0, 3, 1, 2), "error-at-line"),
        (lambda images: torch.full_like(colour(images), 0.5), "untraceable"),
        (
            lambda x: torch.tensor(x).transpose(0, 3).reshape(len(x), 3, *x.shape[1:3]) / 255,
            "scrambled",
        ),
    ],
    "PictureDataset": [
        (picture_dataset(read=lambda image: image / 255), "shape"),
        (picture_dataset(read=lambda image: image[:, None] / 255), "shape"),
        (picture_dataset(read=lambda image: image[None].float()), "unscaled"),
        (picture_dataset(read=lambda image: torch.zeros(1, *image.shape)), "untraceable"),
        (picture_dataset(label=float), "dtype"),
        (picture_dataset(label=lambda label: [int(label)]), "shape"),
        (picture_dataset(extra=-1), "dataset-length"),
        (picture_dataset(apply=lambda x, _: x[None] / 255), "transform-ignored"),
        (picture_dataset(apply=result_unused), "transform-result-unused"),
        (picture_dataset(apply=lambda x, step: step(x[None]) / 255), "transform-before-scaling"),
        (picture_dataset(apply=lambda x, step: step(x / 255)[None]), "transform-given-other"),
        (LabelFirst, "pair-swapped"),
        (AllLabels, "sample-holds-all"),
        (ScalesUnlessTransformed, "transform-before-scaling"),
        (TransformedAhead, "transform-applied-once"),
        (StoresTheResult, "transform-piles-up"),
        (ScalesAtEachRead, "changes-when-read"),
        (
            picture_dataset(apply=lambda x, step: step(x[None] / 255).clamp(0, 1)),
            "transform-result-changed",
        ),
    ],
    "fashion_loader": [
        (fashion(), "error"),
        (fashion(v1.PILToTensor()), "dtype unscaled"),
        (fashion(v2.ToImage(), v2.ToDtype(torch.float32)), "unscaled"),
        (fashion(v1.ToTensor(), lambda image: image / 255), "scaled-twice"),
        (fashion(v1.ToTensor(), v1.Normalize(0.5, 0.5)), "normalised-unasked"),
        (fashion(v1.ToTensor(), v1.RandomHorizontalFlip()), "mirrored-unasked"),
        (fashion(v1.ToTensor(), torch.zeros_like), "untraceable"),
        (fashion(v1.ToTensor(), split=lambda train: True), "wrong-split"),
        (fashion(v1.ToTensor(), shuffle=lambda train: True), "evaluation-shuffled"),
        (fashion(v1.ToTensor(), shuffle=lambda train: False), "not-shuffled"),
        (fashion(v1.ToTensor(), drop_last=True), "last-batch-dropped"),
        (from_data(lambda data: data / 255), "shape"),
    ],
    "mended_image_loaders": [
        (image_pair(test="tensor"), "not-normalised"),
        (image_pair(test="tensor flip normalize"), "mirrored-unasked"),
        (image_pair(drop_last=True), "last-batch-dropped"),
        (image_pair(train="tensor normalize"), "mirrored-share"),
        (image_pair(train="tensor mirror normalize"), "mirrored-share"),
        (image_pair(train="tensor flip normalize normalize"), "normalised-twice"),
        (image_pair(test="tensor swapped"), "mean-and-std-swapped"),
        (image_pair(test="tensor constants"), "constants-half"),
        (image_pair(train="tensor vertical normalize"), "upside-down"),
        (flipped_once, "mirrored-once"),
        (lambda *given: image_pair()(*given)[::-1], "wrong-split:loaders-order"),
    ],
    "channel_statistics": [
        (averaged(weighted=False), "averaged-over-batches"),
        (averaged(weighted=True), "spread-within-batches"),
        (
            lambda loader: [x.mean(0) for x in moments(joined(loader), (2, 3))],
            "spread-within-images",
        ),
        (lambda loader: moments(next(iter(loader))[0]), "first-batch-only"),
        (lambda loader: moments(list(loader)[-1][0]), "last-batch-only"),
        (lambda loader: moments(joined(loader), (0, 1, 2, 3)), "shape channels-pooled"),
        (lambda loader: moments(joined(loader), keepdim=True), "shape"),
        (lambda loader: moments(joined(loader).double()), "dtype"),
        (lambda loader: torch.var_mean(joined(loader), (0, 2, 3))[::-1], "variance-returned"),
        (lambda loader: (torch.full((3,), 0.9), torch.full((3,), 0.5)), "other-mean"),
        (lambda loader: moments(joined(loader), 1), "shape"),
        (from_totals(count=lambda images: images.numel()), "counted-all-channels"),
        (from_totals(count=len), "counted-images"),
        (from_totals(variance=lambda squares, mean: squares), "mean-not-subtracted"),
        (from_totals(variance=lambda squares, mean: squares - mean), "other-deviation"),
        (lambda loader: moments(joined(loader) / 255), "scaled-again"),
        (lambda loader: torch.std_mean(joined(loader), (0, 2, 3)), "pair-swapped"),
        (mixed, "channels-mixed"),
        (reshaped_by_channel, "channels-mixed"),
    ],
}
