"""12-bit and lossless files against libjpeg-turbo 3, whose programs are in CUDAIMAGE_LIBJPEG3_DIR."""

import itertools
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from jpeg_markers import frame_header
from launch import launch, read_raw

PROGRAMS = Path(os.environ.get("CUDAIMAGE_LIBJPEG3_DIR", "/nonexistent"))
SHARED = Path(os.environ.get("CUDAIMAGE_SHARED_DIR", "/nonexistent"))

pytestmark = pytest.mark.skipif(not PROGRAMS.is_dir(), reason="CUDAIMAGE_LIBJPEG3_DIR is not set")


def cjpeg(path, channels, precision, options):
    random = np.random.default_rng(len(options))
    height, width = random.integers(40, 120, 2)
    waves = np.sin(np.mgrid[:height, :width, :channels].T @ [0.11, 0.07, 2]).T
    samples = np.clip(0.5 + 0.5 * waves + random.normal(0, 0.05, waves.shape), 0, 1) * (2**precision - 1)
    header = f"P{5 if channels == 1 else 6} {width} {height} {2**precision - 1}\n".encode()
    subprocess.run(
        [PROGRAMS / "cjpeg", "-precision", str(precision), *options.split(), "-outfile", path],
        input=header + samples.astype(">u2" if precision > 8 else np.uint8).tobytes(),
        check=True,
    )
    return path


def djpeg(path):
    """The file's own values, or None if djpeg refuses it."""
    result = subprocess.run(
        [PROGRAMS / "djpeg", "-dct", "int", "-pnm", path], capture_output=True, check=False
    )
    if result.returncode == 1:
        return None
    _, size, white, data = result.stdout.split(b"\n", 3)
    width, height = map(int, size.split())
    return np.frombuffer(data, ">u2" if int(white) > 255 else np.uint8).reshape(height, width, -1)


def expect_samples(expected, folder):
    """`expected` maps each file to its samples."""
    formats = {(1, 1): "GRAY8", (1, 3): "RGB", (2, 1): "GRAY16_LE", (2, 3): "RGBA64_LE"}
    cases = [
        (path, samples, formats[samples.itemsize, samples.shape[2]]) for path, samples in expected.items()
    ]
    chains = [
        f"filesrc location={path} ! cudajpegdec scale-samples=false ! video/x-raw,format={video_format}"
        f" ! filesink location={folder}/{index}.raw"
        for index, (path, _, video_format) in enumerate(cases)
    ]
    for first in range(0, len(chains), 64):
        launch(" ".join(chains[first : first + 64]))
    for index, (path, samples, video_format) in enumerate(cases):
        height, width, channels = samples.shape
        ours = read_raw(folder / f"{index}.raw", video_format, width, height).reshape(height, width, -1)
        assert np.array_equal(ours[..., :channels], samples), path.name


def expect_djpegs(files, folder):
    expect_samples({path: djpeg(path) for path in files}, folder)


def twelve_bit_files(folder):
    colors = [
        "-grayscale",
        "-rgb",
        *(f"-sample {factors}" for factors in ("1x1", "2x1", "1x2", "2x2", "4x1")),
    ]
    codings = [
        "-quality 100",
        "-quality 30 -restart 3B",
        "-progressive",
        "-progressive -quality 98 -restart 1",
    ]
    return [
        cjpeg(folder / f"{color} {coding}.jpg".replace(" ", ""), 3, 12, f"{color} {coding}")
        for color, coding in itertools.product(colors, codings)
    ]


def lossless_files(folder):
    return [
        cjpeg(
            folder / f"{precision}-{predictor}.jpg",
            1 + 2 * ((precision + predictor) % 2),
            precision,
            f"-lossless {predictor},{predictor % 3 % precision} -restart {precision % 4}",
        )
        for precision, predictor in itertools.product((2, 5, 8, 9, 12, 15, 16), range(1, 8))
    ]


def cut_in_last_scans(path, share):
    data = path.read_bytes()
    end = int(len(data) * share)
    end = max(end, data.rfind(b"\xff\xc4", 0, end + 2) + 300)  # not in a table or a scan's header
    path.write_bytes(data[: min(end, len(data) - 9)])
    return path


def test_twelve_bit_files(tmp_path):
    expect_djpegs(twelve_bit_files(tmp_path), tmp_path)


def test_lossless_files(tmp_path):
    expect_djpegs(lossless_files(tmp_path), tmp_path)


def test_files_cut_short(tmp_path):
    files = twelve_bit_files(tmp_path) + lossless_files(tmp_path)
    expect_djpegs(
        [cut_in_last_scans(path, (1 + index % 9) / 10) for index, path in enumerate(files)], tmp_path
    )


@pytest.mark.skipif(not SHARED.is_dir(), reason="CUDAIMAGE_SHARED_DIR is not set")
def test_public_files(tmp_path):
    headers = {path: frame_header(path) for path in sorted(SHARED.glob("jpeg-files/*/*.jp*g"))}
    expected = {path: djpeg(path) for path, header in headers.items() if header and header.is_deep}
    decoded = {path: samples for path, samples in expected.items() if samples is not None}
    assert len(decoded) > 40
    expect_samples(decoded, tmp_path)
