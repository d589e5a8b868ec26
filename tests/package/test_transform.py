import pickle
import random
from concurrent.futures import ThreadPoolExecutor

import cudaimage
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageOps
from tensors import METHODS, USUAL, expected_batch, opened, photo, saved, scene

FILES = [photo(seed) for seed in range(24)]
PLAIN = USUAL | {"layout": "nhwc"}


def crops_of(batch):
    return np.array([geometry.to_picture([0, 0, *USUAL["size"]]) for geometry in batch.geometry]).round()


def test_one_source_or_a_list_from_many_threads():
    transform = pickle.loads(pickle.dumps(cudaimage.Transform(**USUAL)))
    with ThreadPoolExecutor(8) as pool:
        *singles, whole = pool.map(transform, [*FILES * 3, FILES])
    assert_array_equal(np.concatenate(singles), expected_batch(FILES * 3, **USUAL))
    assert_array_equal(whole, expected_batch(FILES, **USUAL))
    assert transform([]).numpy().shape == (0, 3, 40, 48)


@pytest.mark.parametrize("settings", [{}, {"auto_orient": True, "order": "grey"}], ids=str)
def test_other_formats_and_pixels_stand_among_jpeg_files(settings, tmp_path):
    exif, picture = Image.Exif(), Image.fromarray(scene(1))
    exif[0x0112] = 8
    strays = [saved(picture.convert(mode), "PNG", exif=exif) for mode in ("P", "LA", "RGBA", "1")]
    strays += [saved(picture, kind) for kind in ("WEBP", "BMP", "TIFF")]
    (tmp_path / "really a png.JPEG").write_bytes(strays[0])
    sources = [
        *strays,
        FILES[3],
        tmp_path / "really a png.JPEG",
        picture,
        scene(1),
        cudaimage.decode(scene(1)),
    ]
    expected = expected_batch([*strays, FILES[3], strays[0], *[strays[5]] * 3], **USUAL | settings)
    transform = cudaimage.Transform(**USUAL | settings)
    assert_array_equal(transform(sources), expected)
    assert_array_equal(np.concatenate([transform(source) for source in sources]), expected)
    assert_array_equal(
        np.concatenate([*cudaimage.load(sources * 9, batch=5, **USUAL | settings)]), [*expected] * 9
    )


def test_an_iterable_may_use_its_array_again():
    def frames(array):
        for value in range(7):
            array[...] = value
            yield array

    (batch,) = cudaimage.load(frames(scene(0)), batch=7, **USUAL)
    assert batch.numpy()[:, 0, 0, 0].tolist() == list(range(7))


def test_skipped_files_shorten_their_batch():
    batches = list(
        cudaimage.load([b"", b"", FILES[0], b"", FILES[1], FILES[2]], batch=2, on_error="skip", **USUAL)
    )
    assert [batch.indices for batch in batches] == [[2], [4, 5]]
    assert [error.index for error in batches[0].skipped] == [3]
    assert_array_equal(np.concatenate(batches), expected_batch(FILES[:3], **USUAL))


@pytest.mark.parametrize("auto_orient", [False, True])
def test_the_size_may_follow_the_picture(auto_orient):
    def size(width, height):
        return width // 2 + 1, height + 3

    options = USUAL | {"auto_orient": auto_orient, "size": size}
    for file in [*FILES[:8], saved(opened(FILES[0]), "PNG")]:
        picture = ImageOps.exif_transpose(opened(file)) if auto_orient else opened(file)
        expected = expected_batch([file], **options | {"size": size(*picture.size)})
        assert_array_equal(cudaimage.Transform(**options)(file), expected)
    with pytest.raises(ValueError, match="one picture"):
        cudaimage.Transform(**options)(FILES)
    with pytest.raises(cudaimage.BadImageError, match="not a JPEG"):
        cudaimage.Transform(**options)(b"text")


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("seed", [0, 3, 4, 5])
def test_boxes_are_pillows_crops_also_past_the_edges(method, seed):
    file = photo(seed, (120, 100))
    boxes = [
        (10, 20, 110, 90),
        (-30, -7, 50, 60),
        (100, 80, 190, 300),
        (130, 0, 150, 9),
        (1.5, 2.5, 9.4, 8.6),
        (-1.5, -2.5, 10.5, 11.5),
    ]
    expected = [opened(file).crop(box).resize(USUAL["size"], METHODS[method]) for box in boxes]
    transform = cudaimage.Transform(method=method, **PLAIN)
    for source in (file, saved(opened(file), "PNG"), np.array(opened(file))):
        assert_array_equal(transform(source, boxes=boxes), expected)


def test_no_boxes_and_bad_ones():
    transform = cudaimage.Transform(on_error="zero", **USUAL)
    assert len(transform(FILES[0], boxes=np.zeros((0, 4)))) == len(transform(FILES[0], boxes=[])) == 0
    boxes = [(0, 0, 5, 5, 0.9), (5, 5, 5, 9, 0.9), (0, 0, np.nan, 5, 0.9), (0, 0, 1e12, 5, 0.9)]
    assert list(transform(FILES[0], boxes=boxes).errors) == [1, 2, 3]
    assert list(transform(FILES[0][:-100], boxes=boxes[:1] * 2).errors) == [0, 1]


def test_a_random_crop_has_pillows_pixels_and_follows_pythons_seed():
    transform = cudaimage.Transform(crop=cudaimage.RandomResizedCrop(), flip=0.5, **PLAIN)
    random.seed(1)
    batch = transform(FILES)
    for file, values, box, geometry in zip(
        FILES, batch.numpy(), crops_of(batch), batch.geometry, strict=True
    ):
        expected = opened(file).crop(tuple(box)).resize(USUAL["size"], Image.BILINEAR)
        assert_array_equal(values, ImageOps.mirror(expected) if geometry.flipped else expected)
    assert transform(FILES).geometry != batch.geometry
    random.seed(1)
    assert transform(FILES).geometry == batch.geometry


@pytest.mark.parametrize(
    ("size", "scale", "ratio"),
    [
        ((80, 60), (0.08, 1), (3 / 4, 4 / 3)),
        ((40, 90), (0.3, 0.9), (0.5, 2)),
        ((200, 10), (0.9, 1), (1, 1.5)),
    ],
)
def test_random_crops_are_distributed_as_torchvisions(size, scale, ratio):
    torch, transforms = pytest.importorskip("torch"), pytest.importorskip("torchvision.transforms")
    count, picture = 4000, Image.new("L", size)
    random.seed(0)
    torch.manual_seed(0)
    batch = cudaimage.Transform(crop=cudaimage.RandomResizedCrop(scale, ratio), flip=0.25, **USUAL)(
        [saved(picture)] * count
    )
    left, top, right, bottom = crops_of(batch).T
    theirs = np.transpose(
        [transforms.RandomResizedCrop.get_params(picture, scale, ratio) for _ in range(count)]
    )
    for ours, expected in zip((top, left, bottom - top, right - left), theirs, strict=True):
        shares = [
            np.bincount(values.astype(int), minlength=201).cumsum() / count for values in (ours, expected)
        ]
        assert abs(shares[0] - shares[1]).max() < 0.05  # Kolmogorov and Smirnov, at p = 0.0001
    assert np.mean([geometry.flipped for geometry in batch.geometry]) == pytest.approx(0.25, abs=0.03)


def test_to_picture_takes_points_scores_and_nothing():
    (geometry,) = cudaimage.Transform(size=(50, 20), flip=1)(scene(0, (100, 80))).geometry
    assert_allclose(geometry.to_picture([[10, 5, 20, 10, 0.9, 700]]), [[60, 20, 80, 40, 0.9, 700]])
    assert_allclose(geometry.to_picture(np.uint8([[[10, 5, 2]]])), [[[80, 20, 2]]])
    assert geometry.to_picture([]).shape == (0, 4)
    torch = pytest.importorskip("torch")
    assert_allclose(
        geometry.to_picture(torch.tensor([10, 5], dtype=torch.bfloat16, requires_grad=True)), [80, 20]
    )
    assert geometry.to_picture(torch.zeros(0, 6)).shape == (0, 6)
