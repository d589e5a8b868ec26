"""cudadownscale against OpenCV and Pillow themselves."""

import cv2
import numpy as np
import pytest
from launch import CHANNELS, filter_pictures
from oracles import largest_difference
from PIL import Image

PILLOW_FILTERS = {"bilinear": Image.BILINEAR, "bicubic": Image.BICUBIC, "lanczos": Image.LANCZOS}
SHRINKING = [
    ((640, 360), (320, 180)),
    ((641, 363), (142, 80)),
    ((333, 222), (332, 111)),
    ((1000, 700), (7, 5)),
    ((900, 600), (1, 1)),
]
GROWING = [((50, 40), (173, 91)), ((200, 30), (70, 64))]


def noise(video_format, size, seed):
    dtype = np.uint16 if video_format == "GRAY16_LE" else np.uint8
    shape = (size[1], size[0], CHANNELS[video_format])
    picture = np.random.default_rng(seed).integers(0, np.iinfo(dtype).max, shape, dtype, endpoint=True)
    return picture if shape[2] > 1 else picture[:, :, 0]


def scale(folder, method, formats, sizes):
    """Yields (input, output size, our output) for each format at each pair of sizes."""
    cases = [
        (
            f"cudadownscale method={method} width={to[0]} height={to[1]} fit=stretch",
            video_format,
            noise(video_format, size, seed),
            to,
        )
        for video_format in formats
        for seed, (size, to) in enumerate(sizes)
    ]
    for (_, _, picture, to), ours in zip(cases, filter_pictures(folder, cases), strict=True):
        yield picture, to, ours


def test_area_is_opencvs_at_a_halving(tmp_path):
    sizes = [((640, 360), (320, 180)), ((74, 38), (37, 19)), ((2, 2), (1, 1))]
    for picture, to, ours in scale(tmp_path, "area", ["GRAY8", "RGB", "RGBx", "GRAY16_LE"], sizes):
        np.testing.assert_array_equal(ours, cv2.resize(picture, to, interpolation=cv2.INTER_AREA))


def test_area_is_within_one_of_opencv(tmp_path):
    for picture, to, ours in scale(tmp_path, "area", ["GRAY8", "RGB", "RGBx", "GRAY16_LE"], SHRINKING):
        theirs = cv2.resize(picture.astype(float), to, interpolation=cv2.INTER_AREA)
        if picture.dtype == np.uint8:
            theirs = cv2.resize(picture, to, interpolation=cv2.INTER_AREA)
        assert largest_difference(ours, theirs) <= 1, (picture.shape, to)


@pytest.mark.parametrize("method", PILLOW_FILTERS)
def test_filters_give_pillows_pixels(tmp_path, method):
    for picture, to, ours in scale(tmp_path, method, ["GRAY8", "RGB", "RGBx"], SHRINKING + GROWING):
        channels = np.moveaxis(np.atleast_3d(picture), 2, 0)
        theirs = [Image.fromarray(channel).resize(to, PILLOW_FILTERS[method]) for channel in channels]
        np.testing.assert_array_equal(np.atleast_3d(ours), np.dstack(theirs))


@pytest.mark.parametrize("method", PILLOW_FILTERS)
def test_16_bit_filters_are_within_one_of_pillows_floats(tmp_path, method):
    for picture, to, ours in scale(tmp_path, method, ["GRAY16_LE"], SHRINKING + GROWING):
        theirs = Image.fromarray(picture.astype(np.float32)).resize(to, PILLOW_FILTERS[method])
        assert largest_difference(ours, np.clip(np.asarray(theirs), 0, 65535)) <= 1, (picture.shape, to)


def test_nearest_is_pillows_at_whole_ratios(tmp_path):
    sizes = [((640, 360), (320, 120)), ((50, 40), (150, 10))]
    for picture, to, ours in scale(tmp_path, "nearest", ["GRAY8", "RGB", "RGBA"], sizes):
        np.testing.assert_array_equal(ours, Image.fromarray(picture).resize(to, Image.NEAREST))


@pytest.mark.parametrize("method", PILLOW_FILTERS)
def test_alpha_weighs_colours_as_in_pillow(tmp_path, method):
    for picture, to, ours in scale(tmp_path, method, ["RGBA", "BGRA"], SHRINKING + GROWING):
        np.testing.assert_array_equal(
            ours, Image.fromarray(picture, "RGBA").resize(to, PILLOW_FILTERS[method])
        )


def test_area_with_alpha_is_pillows_reduce(tmp_path):
    sizes = [((640, 360), (320, 180)), ((74, 38), (37, 19)), ((148, 76), (37, 19))]
    for picture, to, ours in scale(tmp_path, "area", ["RGBA"], sizes):
        np.testing.assert_array_equal(
            ours, Image.fromarray(picture, "RGBA").reduce(picture.shape[1] // to[0])
        )


def test_without_alpha_the_scaled_picture_lies_on_the_background(tmp_path):
    picture = noise("RGBA", (90, 60), 1)
    elements = "cudadownscale method=lanczos factor=3 background=0xff204080 ! video/x-raw,format=RGBx"
    (ours,) = filter_pictures(tmp_path, [(elements, "RGBA", picture, (30, 20))])
    scaled = Image.fromarray(picture, "RGBA").resize((30, 20), Image.LANCZOS)
    theirs = Image.new("RGB", scaled.size, "#204080")
    theirs.paste(scaled, mask=scaled)
    np.testing.assert_array_equal(ours[..., :3], theirs)


def test_crop_turn_and_filter_are_pillows_in_that_order(tmp_path):
    turns = {
        "90r": Image.ROTATE_270,
        "180": Image.ROTATE_180,
        "90l": Image.ROTATE_90,
        "horiz": Image.FLIP_LEFT_RIGHT,
        "vert": Image.FLIP_TOP_BOTTOM,
        "ul-lr": Image.TRANSPOSE,
        "ur-ll": Image.TRANSVERSE,
    }
    picture = noise("RGBA", (90, 60), 1)
    line = "cudadownscale method=lanczos width=31 height=23 fit=stretch crop-left=7 crop-bottom=5"
    cases = [(f"{line} video-direction={name}", "RGBA", picture, (31, 23)) for name in turns]
    cropped = Image.fromarray(picture, "RGBA").crop((7, 0, 90, 55))
    for turn, ours in zip(turns.values(), filter_pictures(tmp_path, cases), strict=True):
        np.testing.assert_array_equal(ours, cropped.transpose(turn).resize((31, 23), Image.LANCZOS))
