"""Transform.like, against timm and transformers with the installed Pillow."""

import cudaimage
import numpy as np
import pytest
from numpy.testing import assert_allclose
from tensors import opened, photo

FILES = [
    photo(seed, size) for seed, size in enumerate([(500, 375), (301, 640), (97, 131), (230, 900), (257, 255)])
]


@pytest.mark.parametrize(
    "config",
    [
        {},
        {"input_size": (3, 96, 96), "interpolation": "bicubic", "crop_pct": 0.95, "mean": (0.5,) * 3},
        {"input_size": (3, 64, 100), "interpolation": "lanczos", "crop_pct": 0.9, "crop_mode": "squash"},
        {"input_size": 64, "crop_pct": 1.15},
    ],
    ids=str,
)
def test_timm(config):
    theirs = pytest.importorskip("timm.data").create_transform(**config)
    assert_allclose(
        cudaimage.Transform.like(config)(FILES), [theirs(opened(file)) for file in FILES], atol=1e-5
    )


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("CLIP", {}),
        ("CLIP", {"size": {"shortest_edge": 60}, "crop_size": {"height": 71, "width": 65}}),
        ("Siglip", {}),
        ("ViT", {"do_normalize": False, "do_rescale": False}),
        ("DeiT", {}),
        ("Bit", {"size": {"shortest_edge": 256}}),
        ("ConvNext", {"size": {"shortest_edge": 224}}),
    ],
)
def test_transformers(name, settings):
    processor = getattr(pytest.importorskip("transformers"), f"{name}ImageProcessorPil")(**settings)
    expected = np.stack(processor([*map(opened, FILES)])["pixel_values"])
    assert_allclose(cudaimage.Transform.like(processor)(FILES), expected, atol=1e-5, rtol=1e-6)


def test_keywords_come_on_top():
    assert cudaimage.Transform.like({}, dtype="float16")(FILES[0]).dtype == "float16"


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"crop_mode": "border"}, "border"),
        ({"is_training": True}, "is_training"),
        ({"input_size": (3, 64, 96)}, "square"),
    ],
)
def test_what_timm_does_otherwise_is_refused_by_name(config, message):
    with pytest.raises(ValueError, match=message):
        cudaimage.Transform.like(config)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("DetrImageProcessorPil", "a size of its own"),
        ("MobileViTImageProcessorPil", "MobileViT"),
        ("CLIPImageProcessor", 'backend="pil"'),
    ],
)
def test_what_a_processor_does_otherwise_is_refused_by_name(name, message):
    with pytest.raises(ValueError, match=message):
        cudaimage.Transform.like(getattr(pytest.importorskip("transformers"), name)())
