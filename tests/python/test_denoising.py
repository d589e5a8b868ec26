"""Noise as codecs leave it. ffmpeg and Pillow do the coding, and the clean pictures are the oracle."""

import shutil
import subprocess

import cv2
import numpy as np
import pytest
from footage import to_jpeg, to_pixels
from launch import filter_pictures, launch

DENOISE = "cudabilateral strength=auto history=8"
WIDTH, HEIGHT, FRAMES = 320, 192, 24
RAW = f"-f rawvideo -pix_fmt yuv420p -s {WIDTH}x{HEIGHT}"

needs_ffmpeg = pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs ffmpeg")


def ffmpeg(arguments, data=b""):
    command = ["ffmpeg", "-v", "error", *arguments.split(), "-"]
    return subprocess.run(command, input=data, capture_output=True, check=True).stdout


def grain(shape, sigma, blur, seed=0):
    noise = cv2.GaussianBlur(np.random.default_rng(seed).standard_normal(shape), (0, 0), blur)
    return noise * sigma / noise.std()


def as_bytes(values):
    return values.round().clip(0, 255).astype(np.uint8)


def gain(result, noisy, clean):
    before, after = (np.mean((values - clean.astype(float)) ** 2) for values in (noisy, result))
    return 10 * np.log10(before / after)


@needs_ffmpeg
def test_grey_jpeg_video_comes_out_smooth(tmp_path):
    clip = ffmpeg(
        "-f lavfi -i color=gray:640x480:d=1.2 -vf format=yuvj420p,noise=alls=12:allf=t -q:v 5 -f mjpeg"
    )
    launch(
        f"fdsrc ! cudajpegdec ! {DENOISE} ! video/x-raw,format=I420 ! filesink location=out",
        tmp_path,
        stdin=clip,
    )
    last = np.fromfile(tmp_path / "out", np.uint8)[-640 * 720 :]
    assert last[: 640 * 480].std() < 1 and last[640 * 480 :].std() < 1


@needs_ffmpeg
@pytest.mark.parametrize(("sigma", "blur", "crf"), [(7, 0.1, 25), (10, 0.7, 27)])
def test_a_smooth_dark_scene_behind_h264(tmp_path, sigma, blur, crf):
    y, x = np.mgrid[: HEIGHT * 3 // 2, :WIDTH]
    waves = [25 * np.sin((x + frame) * np.pi / 80) * np.sin(y * np.pi / 48) for frame in range(FRAMES)]
    clean = as_bytes(np.where(y < HEIGHT, 55 + np.array(waves), 120))
    noisy = as_bytes(clean + [grain(y.shape, sigma, blur, frame) for frame in range(FRAMES)])
    coded = ffmpeg(f"{RAW} -i - -c:v libx264 -threads 1 -bf 0 -crf {crf} -f h264", noisy.tobytes())
    decoded = ffmpeg(f"-f h264 -i - -vsync 0 {RAW}", coded)
    line = f"fdsrc ! rawvideoparse width={WIDTH} height={HEIGHT} ! {DENOISE} ! filesink location=out"
    launch(line, tmp_path, stdin=decoded)
    clips = np.fromfile(tmp_path / "out", np.uint8), np.frombuffer(decoded, np.uint8), clean
    last = np.array([clip.reshape(clean.shape)[-4:] for clip in clips])
    assert gain(*last[:, :, :HEIGHT]) > 6 and gain(*last[:, :, HEIGHT:]) > 10


def test_a_photo_loses_its_colour_speckle_and_keeps_its_colour_edge(tmp_path):
    clean = np.full((HEIGHT, WIDTH, 3), (120, 110, 150), np.uint8)
    clean[:, 163:, 1:] = 165, 105
    speckle = np.dstack(
        [grain(clean.shape[:2], 4, 0.4), *(grain(clean.shape[:2], 5, 2, seed) for seed in (1, 2))]
    )
    photo = to_pixels(to_jpeg(cv2.cvtColor(as_bytes(clean + speckle), cv2.COLOR_YCrCb2RGB), subsampling=0))
    (result,) = filter_pictures(tmp_path, [("cudabilateral strength=auto", "RGB", photo)])
    after, before = (cv2.cvtColor(picture, cv2.COLOR_RGB2YCrCb)[..., 1:] for picture in (result, photo))
    assert gain(after, before, clean[..., 1:]) > 4
    bleeding = (after - clean[..., 1:].astype(float)).mean(0)
    assert np.abs(bleeding).max() < 0.1 * 45
