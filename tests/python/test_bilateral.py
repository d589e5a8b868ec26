"""cudabilateral against OpenCV's bilateralFilter."""

import cv2
import numpy as np
from launch import filter_pictures
from oracles import OPENCV_BORDERS, largest_difference

# radius, sigma-space, sigma-color, border
SETTINGS = [
    (1, 0.8, 5.0, "replicate"),
    (2, 100.0, 1000.0, "zero"),
    (4, 3.0, 25.0, "reflect"),
    (7, 4.0, 0.5, "reflect"),
    (7, 4.0, 60.0, "zero"),
    (12, 0.4, 40.0, "replicate"),
    (32, 16.0, 75.0, "reflect"),
]


def picture(seed, width, height, channels, top=255):
    """Patches with sharp edges, under noise."""
    random = np.random.default_rng(seed)
    patches = random.random((height // 11 + 1, width // 17 + 1, channels)).repeat(11, 0).repeat(17, 1)
    noisy = patches[:height, :width] + random.normal(0, 0.05, (height, width, channels))
    samples = (noisy.clip(0, 1) * top).astype(np.uint8 if top == 255 else np.uint16)
    return samples[..., 0] if channels == 1 else samples


def element(radius, sigma_space, sigma_color, border):
    return (
        f"cudabilateral radius={radius} sigma-space={sigma_space} sigma-color={sigma_color} border={border}"
    )


def opencv(samples, radius, sigma_space, sigma_color, border):
    return cv2.bilateralFilter(
        samples, 2 * radius + 1, sigma_color, sigma_space, borderType=OPENCV_BORDERS[border]
    )


def test_grey_and_rgb_are_within_one(tmp_path):
    cases = [
        (settings, video_format, picture(index, *size, channels))
        for index, settings in enumerate(SETTINGS)
        for video_format, channels in [("GRAY8", 1), ("RGB", 3)]
        for size in [(131, 47), (3, 2)]
    ]
    outputs = filter_pictures(tmp_path, [(element(*settings), *rest) for settings, *rest in cases])
    for (settings, video_format, samples), output in zip(cases, outputs, strict=True):
        assert largest_difference(output, opencv(samples, *settings)) <= 1, (settings, video_format)


def test_defaults_and_alpha_and_sixteen_bits(tmp_path):
    with_alpha, deep = picture(1, 90, 40, 4), picture(2, 90, 40, 1, top=4095)
    outputs = filter_pictures(
        tmp_path,
        [("cudabilateral", "BGRA", with_alpha), ("cudabilateral sigma-color=400", "GRAY16_LE", deep)],
    )
    colour = np.ascontiguousarray(with_alpha[..., :3])
    assert largest_difference(outputs[0][..., :3], cv2.bilateralFilter(colour, 9, 25, 3)) <= 1
    assert np.array_equal(outputs[0][..., 3], with_alpha[..., 3])
    # OpenCV filters 16-bit samples only as floats.
    assert largest_difference(outputs[1], cv2.bilateralFilter(deep.astype(np.float32), 9, 400, 3)) <= 1
