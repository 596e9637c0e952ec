"""Pictures in class folders, or in train, valid and test folders of class folders.

>>> from solutions import data
>>> images, labels = next(iter(load(data.locate("flowers-starter"), batch_size=4).train))
>>> images.shape, labels.dtype
(torch.Size([4, 3, 224, 224]), torch.int64)
"""

from solutions.image_folder._load import load
from solutions.image_folder._preparation import Preparation

__all__ = ["Preparation", "load"]
