"""cudamedian against OpenCV's medianBlur."""

import cv2
import numpy as np
from launch import CHANNELS, filter_pictures
from oracles import OPENCV_BORDERS


def noisy_ramp(video_format, width, height):
    """Under a large window, the median of plain noise is nearly the same everywhere."""
    dtype = np.uint16 if video_format == "GRAY16_LE" else np.uint8
    channels = CHANNELS[video_format]
    noise = np.random.default_rng([width, height, channels]).random((height, width, channels))
    ramp = np.add.outer(np.linspace(0, 0.25, height), np.linspace(0, 0.25, width))[..., np.newaxis]
    picture = ((ramp + noise / 2) * np.iinfo(dtype).max).astype(dtype)
    return picture if channels > 1 else picture[..., 0]


def test_the_default_border_equals_median_blur(tmp_path):
    # OpenCV takes 16 bits only up to radius 2.
    windows = [(name, radius) for name in ("GRAY8", "RGB", "RGBA") for radius in (1, 2, 3, 4, 5, 15, 63)]
    windows += [("GRAY16_LE", 1), ("GRAY16_LE", 2)]
    cases = [
        (f"cudamedian radius={radius}", name, noisy_ramp(name, 301 + radius, 150)) for name, radius in windows
    ]
    results = filter_pictures(tmp_path, cases)
    for (name, radius), (_, _, picture), result in zip(windows, cases, results, strict=True):
        np.testing.assert_array_equal(result, cv2.medianBlur(picture, 2 * radius + 1), f"{name} {radius}")


def test_other_borders_equal_median_blur_of_a_padded_picture(tmp_path):
    picture = noisy_ramp("RGB", 97, 61)
    windows = [(border, radius) for border in ("reflect", "zero") for radius in (1, 3, 20)]
    cases = [(f"cudamedian radius={radius} border={border}", "RGB", picture) for border, radius in windows]
    for (border, radius), result in zip(windows, filter_pictures(tmp_path, cases), strict=True):
        padded = cv2.copyMakeBorder(picture, radius, radius, radius, radius, OPENCV_BORDERS[border])
        expected = cv2.medianBlur(padded, 2 * radius + 1)[radius:-radius, radius:-radius]
        np.testing.assert_array_equal(result, expected, f"{border} {radius}")
