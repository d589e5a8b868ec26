"""tune=perceptual in the element, beside Pillow's encoder and FFmpeg's decoder."""

import io

import cv2
import numpy as np
import pytest
from footage import scene
from launch import launch
from PIL import Image

GRAIN = np.random.default_rng(1).normal(0, 5, (200, 328, 1))
PICTURE = (scene(1, 328, 200) + GRAIN).clip(0, 255).astype(np.uint8)


def encoded(folder, properties, frames=1):
    (folder / "in.rgb").write_bytes(PICTURE.tobytes() * frames)
    launch(
        "filesrc location=in.rgb ! rawvideoparse format=rgb width=328 height=200 framerate=10/1"
        f" ! cudajpegenc tune=perceptual {properties} ! multifilesink location=%02d.jpg",
        cwd=folder,
    )
    return sorted(folder.glob("*.jpg"))


def error_of(file):
    return np.square(np.asarray(Image.open(file), float) - PICTURE).mean()


@pytest.mark.parametrize(
    "properties", ["", "progressive=true", "progressive=true quality=95 restart-interval=5"]
)
def test_ffmpeg_sees_what_libjpeg_does(tmp_path, properties):
    (file,) = encoded(tmp_path, f"subsampling=444 {properties}")
    is_read, pixels = cv2.VideoCapture(str(file), cv2.CAP_FFMPEG).read()
    assert is_read
    assert np.abs(pixels[..., ::-1] - np.asarray(Image.open(file), int)).mean() < 1.5


def test_pillow_needs_more_bytes_for_the_same_error(tmp_path):
    (ours,) = encoded(tmp_path, "quality=75")
    for quality in range(1, 101):
        Image.fromarray(PICTURE).save(theirs := io.BytesIO(), "JPEG", quality=quality)
        if error_of(theirs) <= error_of(ours):
            break
    assert ours.stat().st_size < 0.92 * len(theirs.getvalue())


@pytest.mark.parametrize("progressive", ["false", "true"])
def test_limits_on_the_size_hold(tmp_path, progressive):
    (file,) = encoded(tmp_path, f"progressive={progressive} quality=100 max-frame-bytes=8000")
    assert 5000 < file.stat().st_size <= 8000
    files = encoded(tmp_path, f"progressive={progressive} quality=100 bitrate=640", frames=40)
    assert len(files) == 40
    assert sum(file.stat().st_size for file in files[20:]) == pytest.approx(20 * 8000, rel=0.1)
