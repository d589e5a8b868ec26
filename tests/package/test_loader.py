import cudaimage
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image
from tensors import USUAL, expected_batch, opened, photo, saved

FILES = [photo(seed) for seed in range(23)]
FILES[4] = saved(opened(FILES[4]), "PNG")
SAMPLES = [(file, f"label {index}") for index, file in enumerate(FILES)]
PLAIN = cudaimage.Transform(**USUAL)
RANDOM = cudaimage.Transform(crop=cudaimage.RandomResizedCrop(), flip=0.5, **USUAL)


class Stream:
    """As a WebDataset: it can only be read from its start."""

    def __init__(self, samples):
        self.samples = samples

    def __iter__(self):
        return iter(self.samples)

    def __getitem__(self, index):
        raise NotImplementedError

    def __len__(self):
        return len(self.samples)


def drawn(loader):
    return [pair for batch in loader for pair in zip(batch.indices, batch.geometry, strict=True)]


@pytest.mark.parametrize("kind", [list, Stream])
@pytest.mark.parametrize("shuffle", [False, True])
def test_each_epoch_has_every_sample_with_its_label(kind, shuffle):
    loader = cudaimage.Loader(kind(SAMPLES), PLAIN, 5, shuffle=shuffle)
    orders = []
    for _ in range(2):
        batches = list(loader)
        order = [index for batch in batches for index in batch.indices]
        assert [len(batch) for batch in batches] == [5, 5, 5, 5, 3]
        assert sorted(order) == list(range(23))
        assert [label for batch in batches for label in batch.labels] == [f"label {index}" for index in order]
        assert_array_equal(np.concatenate(batches), expected_batch(FILES, **USUAL)[order])
        orders.append(order)
    assert (orders[0] != orders[1], orders[0] != sorted(orders[0])) == (shuffle, shuffle)


@pytest.mark.parametrize("kind", [list, Stream])
def test_order_and_crops_follow_from_seed_and_epoch_alone(kind):
    def epoch(number, seed=7, batch=4, **options):
        loader = cudaimage.Loader(kind(FILES), RANDOM, batch, shuffle=True, seed=seed, **options)
        loader.set_epoch(number)
        assert (first := drawn(loader)) == drawn(loader)
        return first

    assert epoch(3) == epoch(3, batch=9)
    assert dict(epoch(3)) == dict(epoch(3, shard=(0, 2)) + epoch(3, shard=(1, 2)))
    for other in (epoch(4), epoch(3, seed=8), epoch(7, seed=3)):
        assert len(set(other) & set(epoch(3))) < 3


@pytest.mark.parametrize("kind", [list, Stream])
@pytest.mark.parametrize("drop_last", [False, True])
@pytest.mark.parametrize(
    ("count", "ranks", "batch"), [(23, 4, 3), (17, 2, 4), (2, 5, 1), (0, 2, 2), (16, 2, 4)]
)
def test_all_ranks_get_as_many_batches_whatever_is_skipped(kind, drop_last, count, ranks, batch):
    samples = kind([b"bad", *FILES[1:]][:count])
    seen = []
    for rank in range(ranks):
        loader = cudaimage.Loader(
            samples, PLAIN, batch, shuffle=True, shard=(rank, ranks), drop_last=drop_last, on_error="skip"
        )
        batches = list(loader)
        rounds = count / (ranks * batch)
        assert len(batches) == len(loader) == (np.floor if drop_last else np.ceil)(rounds)
        assert all(len(own) == len(own.labels) == len(own.numpy()) for own in batches)
        seen += [index for own in batches for index in own.indices + [error.index for error in own.skipped]]
    if drop_last:
        assert len(seen) == len(set(seen)) == count - count % (ranks * batch)
    else:
        assert set(seen) == set(range(count)) and len(seen) < count + ranks


def test_a_bad_file_is_named_by_its_place_among_the_samples(tmp_path):
    samples = [*SAMPLES[:9], (tmp_path / "gone.jpg", 0), *SAMPLES[9:]]
    with pytest.raises(cudaimage.BadImageError, match=r"input 9, .*gone\.jpg: No such file"):
        list(cudaimage.Loader(samples, PLAIN, 4, shuffle=True))


def test_an_iterator_does_not_give_an_empty_second_epoch():
    loader = cudaimage.Loader(iter(SAMPLES), PLAIN)
    assert len(next(iter(loader))) == 23
    with pytest.raises(RuntimeError, match="one epoch"):
        iter(loader)


def test_an_image_folder_and_its_samples(tmp_path):
    for name in ("cat", "dog"):
        (tmp_path / name).mkdir()
        Image.new("RGB", (9, 9), "white" if name == "dog" else "black").save(tmp_path / name / "a.jpg")
    folder = pytest.importorskip("torchvision.datasets").ImageFolder(tmp_path)
    for samples in (folder, folder.samples):
        (batch,) = cudaimage.Loader(samples, PLAIN)
        assert (batch.labels, batch.numpy()[:, 0, 0, 0].tolist()) == ([0, 1], [0, 255])


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (("photos/", PLAIN), {}, "sequence or an iterable"),
        ((SAMPLES, print), {}, "cudaimage.Transform"),
        ((SAMPLES, PLAIN), {"shard": (2, 2)}, "rank=2"),
        ((SAMPLES, PLAIN, 0), {}, "batch"),
        (([(FILES[0], 1, 2)], PLAIN), {}, "3 parts"),
        (([{"jpg": FILES[0]}], PLAIN), {}, "not dict"),
    ],
)
def test_mistakes_are_named(arguments, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        list(cudaimage.Loader(*arguments, **options))
