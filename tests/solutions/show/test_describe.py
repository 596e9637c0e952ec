import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image

from solutions.show import describe

ACCOUNTS = [
    (torch.tensor([[0.0, 1 / 255]]), "float32 [1, 2] from 0 to 0.003922 on cpu"),
    (torch.tensor([-0.0, 123456.7]), "float32 [2] from 0 to 123457 on cpu"),
    (torch.tensor([0, 2**53 + 1]), "int64 [2] from 0 to 9007199254740993 on cpu"),
    (torch.tensor(2.0, requires_grad=True), "float32 [] all 2 on cpu"),
    (torch.tensor([1, 2], dtype=torch.bfloat16), "bfloat16 [2] from 1 to 2 on cpu"),
    (torch.tensor([True, False]), "bool [2] from False to True on cpu"),
    (torch.zeros(0, 3), "float32 [0, 3] on cpu"),
    (torch.zeros(2, 3, device="meta"), "float32 [2, 3] on meta"),
    (torch.full((2,), torch.nan), "float32 [2] with 2 NaN on cpu"),
    (np.array([1, np.nan, -np.inf, 3]), "NumPy float64 [4] from 1 to 3 with 1 NaN and 1 infinite"),
    (np.array(["a"], dtype=object), "NumPy object [1]"),
    (pd.DataFrame({"a": [1.0, 2.0]}), "DataFrame float64 [2, 1] from 1 to 2"),
    (Image.new("RGB", (4, 2), "red"), "PIL image RGB 4 wide, 2 high, from 0 to 255"),
    ((torch.ones(1), 7), "(float32 [1] all 1 on cpu; int 7)"),
    ({"ids": [np.int8(1)], "text": "a\nb"}, r"{ids: [NumPy int8 [] all 1]; text: str 'a\nb'}"),
    (list(range(5000)), "[int 0; int 1; and 4,998 more]"),
]


@pytest.mark.parametrize(("batch", "account"), ACCOUNTS)
def test_the_account_reads_the_same_printed_or_as_a_result(batch, account):
    line = describe(batch)
    assert line == str(line) == repr(line) == account
