"""Read a picture file, convert between libraries, and prepare pictures for a model.

A picture here is an upright RGB uint8 tensor ``[3, H, W]``.

>>> from PIL import Image
>>> picture = from_pil(Image.new("RGB", (640, 480), "red"))
>>> picture.shape, eval_transform()(picture).shape
(torch.Size([3, 480, 640]), torch.Size([3, 224, 224]))
"""

from solutions._channels import undo_normalize
from solutions.images._converting import from_bgr, from_pil, to_bgr, to_pil
from solutions.images._pipelines import IMAGENET_MEAN, IMAGENET_STD, eval_transform, train_transform
from solutions.images._reading import EXTENSIONS, read_image

__all__ = [
    "EXTENSIONS",
    "IMAGENET_MEAN",
    "IMAGENET_STD",
    "eval_transform",
    "from_bgr",
    "from_pil",
    "read_image",
    "to_bgr",
    "to_pil",
    "train_transform",
    "undo_normalize",
]
