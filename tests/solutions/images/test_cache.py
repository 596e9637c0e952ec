import pickle

import numpy as np
import pytest

from solutions.fast.decoding import ImageCache
from solutions.fast.prefetch import prefetched


@pytest.fixture
def files(tmp_path):
    for number in range(50):
        (tmp_path / f"{number:02}").touch()
    return sorted(tmp_path.iterdir())


def test_a_dataset_larger_than_the_cache_keeps_its_first_images_and_streams_the_rest(files):
    cache, loaded = ImageCache(0.35), []

    def get(number):
        def load(_):
            loaded.append(number)
            return np.full(100_000, number, np.uint8)

        return cache.get(files[number], "whole", load)[0]

    for _ in range(2):
        assert list(map(get, range(5))) == [0, 1, 2, 3, 4]
    assert loaded == [0, 1, 2, 3, 4, 3, 4]
    copy = pickle.loads(pickle.dumps(cache))
    assert (cache.nbytes // 100_000, copy.nbytes, copy.megabytes) == (3, 0, 0.35)


def test_another_form_of_a_file_takes_the_place_of_the_first(files):
    cache = ImageCache(1)
    cache.get(files[0], "whole", lambda _: np.ones(900_000, np.uint8))
    assert cache.get(files[0], "small", lambda whole: whole[:2].copy()).tolist() == [1, 1]
    assert cache.nbytes < 1000


def test_threads_keep_to_the_limit(files):
    cache = ImageCache(1)

    def get(number):
        return cache.get(files[number // 4], "whole", lambda _: np.zeros(100_000, np.uint8))

    assert len(list(prefetched(get, range(200), threads=4, ahead=8))) == 200
    assert 900_000 <= cache.nbytes <= 1_000_000


@pytest.mark.parametrize("megabytes", [-1, float("nan"), "1 GB", None, True])
def test_a_bad_limit_is_refused(megabytes):
    with pytest.raises(ValueError, match="cache_megabytes="):
        ImageCache(megabytes)
