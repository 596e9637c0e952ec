"""torchvision's small picture sets, by name: FashionMNIST, MNIST, KMNIST and CIFAR-10.

>>> images, labels = next(iter(load("fashion-mnist-starter").train))
>>> images.shape, labels.dtype
(torch.Size([64, 1, 28, 28]), torch.int64)
"""

from solutions._channels import channel_statistics
from solutions.vision._load import load, tensors
from solutions.vision._preparation import Preparation

__all__ = ["Preparation", "channel_statistics", "load", "tensors"]
