"""Public JPEG files and recorded camera faults, from the folder that CUDAIMAGE_SHARED_DIR names."""

import io
import json
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from jpeg_markers import frame_header
from launch import launch, read_raw, row_bytes
from oracles import largest_difference
from PIL import Image

SHARED = Path(os.environ.get("CUDAIMAGE_SHARED_DIR", "/nonexistent"))
CAUSES = ("arithmetic", "JPEG-LS")

pytestmark = pytest.mark.skipif(not SHARED.is_dir(), reason="CUDAIMAGE_SHARED_DIR is not set")


def djpeg(path):
    """The file's pixels, or None if djpeg refuses it."""
    result = subprocess.run(["djpeg", "-dct", "int", "-pnm", path], capture_output=True, check=False)
    return (
        None if result.returncode == 1 else np.asarray(Image.open(io.BytesIO(result.stdout)).convert("RGB"))
    )


def decode_into(folder):
    folder.mkdir()
    return f"cudajpegdec ! video/x-raw,format=RGB ! multifilesink location={folder}/%02d.rgb"


def frame_difference(frame, expected):
    height, width = expected.shape[:2]
    return largest_difference(read_raw(frame, "RGB", width, height), expected)


def run_to_failure(line):
    result = subprocess.run(
        ["gst-launch-1.0", *line.split()], capture_output=True, text=True, timeout=60, check=False
    )
    assert result.returncode != 0, line
    return result.stderr[result.stderr.index("ERROR") :]


@pytest.fixture(scope="module")
def corpus():
    paths = sorted(SHARED.glob("jpeg-files/*/*.jp*g"))
    return {path: djpeg(path) for path in paths if not ((header := frame_header(path)) and header.is_deep)}


def test_every_file_that_djpeg_decodes_gives_one_frame_with_its_pixels(corpus, tmp_path):
    files = [path for path, pixels in corpus.items() if pixels is not None]
    assert files
    for first in range(0, len(files), 64):
        batch = list(enumerate(files))[first : first + 64]
        launch(" ".join(f"filesrc location={path} ! {decode_into(tmp_path / str(i))}" for i, path in batch))
    for index, path in enumerate(files):
        (frame,) = (tmp_path / str(index)).iterdir()
        tolerance = 1 if Image.open(path).mode == "CMYK" else 0
        assert frame_difference(frame, corpus[path]) <= tolerance, path


def test_every_other_file_is_refused_by_name(corpus, tmp_path):
    files = [path for path, pixels in corpus.items() if pixels is None and "dnl" not in path.name]
    for index, path in enumerate(files):
        (tmp_path / f"{index}.jpg").symlink_to(path)
    errors = run_to_failure(f"multifilesrc location={tmp_path}/%d.jpg ! cudajpegdec ! fakesink")
    assert any(cause in errors for cause in CAUSES)
    # Refusal comes before any work on the GPU, and a context for each file would take minutes.
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        lines = (f"filesrc location={path} ! cudajpegdec backend=cpu ! fakesink" for path in files)
        for path, error in zip(files, pool.map(run_to_failure, lines), strict=True):
            assert any(cause in error.splitlines()[0] for cause in CAUSES), path


def source_for(case, folder, scratch):
    if case["feed"] == "buffers":
        caps = ",".join(filter(None, ["image/jpeg,framerate=30/1", case["caps"]]))
        return f"multifilesrc location={folder}/%02d.jpg caps={caps}"
    joined = scratch / f"{folder.name}.joined"
    joined.write_bytes(b"".join(path.read_bytes() for path in sorted(folder.glob("[0-9][0-9].jpg"))))
    return f"filesrc location={joined} blocksize={case['blocksize']}"


def test_camera_cases(tmp_path):
    cases = {path.parent: json.loads(path.read_text()) for path in SHARED.glob("camera-cases/*/case.json")}
    assert cases
    # These record refusals of kinds that we decode, and test_deep_files.py checks.
    cases = {
        folder: case for folder, case in cases.items() if case["error"] not in ("12-bit", "lossless", "DNL")
    }
    lines = {
        folder: f"{source_for(case, folder, tmp_path)} ! {decode_into(tmp_path / folder.name)}"
        for folder, case in cases.items()
    }
    launch(" ".join(line for folder, line in lines.items() if cases[folder]["error"] is None))
    for folder, case in cases.items():
        if case["error"] is not None:
            assert case["error"].lower() in run_to_failure(lines[folder]).lower(), folder
        frames = sorted((tmp_path / folder.name).iterdir())
        assert len(frames) == len(case["frames"]), folder
        for frame, wanted in zip(frames, case["frames"], strict=True):
            if wanted.get("damaged"):
                assert frame.stat().st_size == row_bytes(wanted["width"], 3) * wanted["height"], frame
                continue
            clean = folder / wanted["same_as"]
            pixels = np.asarray(Image.open(clean)) if clean.suffix == ".ppm" else djpeg(clean)
            assert frame_difference(frame, pixels) <= wanted.get("within", 0), frame


@pytest.mark.parametrize(
    ("elements", "still", "panning"),
    [
        ("cudabilateral strength=auto", [-0.1, 1.5, 3.3, 4.3], [-0.1, 1.5, 3.3, 4.3]),
        (
            "cudamedian replace=specks ! cudabilateral strength=auto history=8",
            [0.5, 4.5, 9.5, 10.5],
            [0.5, 4.5, 8.5, 9.5],
        ),
    ],
)
def test_denoising_gains_on_photographs(elements, still, panning):
    pytest.importorskip("cv2")
    command = [sys.executable, SHARED / "tools/score-denoiser", elements]
    table = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    scores = re.findall(r": (\S+) \(worst (\S+)\)", table)
    for (gain, worst), least in zip(scores, still + panning, strict=True):
        assert float(gain) >= least and float(worst) >= -0.5, table


@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs ffmpeg")
def test_denoising_gains_on_compressed_footage():
    elements = "cudamedian replace=specks ! cudabilateral strength=auto history=8"
    command = [sys.executable, SHARED / "tools/score-compressed", elements]
    table = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    scores = np.array(re.findall(r"luma (\S+) +chroma (\S+) +worst tile (\S+)", table), float)
    bars = [(7.2, 5.3), (6.3, 10.2), (7.5, 11.0), (6.3, 10.9), (-0.1, -0.1), (-0.1, -0.1)]
    assert (scores[:, :2] >= bars).all() and scores[:, 2].min() >= -1, table


@pytest.mark.parametrize("folder", ["reported-cases", "new-cases"])
def test_reported_cases(folder):
    if folder == "new-cases":
        pytest.importorskip("gi")
    # Each case runs in a folder of its own.
    plugins = os.path.abspath(os.environ["GST_PLUGIN_PATH"])
    command = [sys.executable, SHARED / "tools/check-cases", SHARED / folder]
    server = os.path.abspath(os.environ["CUDAIMAGE_BUILD_DIR"]) + "/server/camera-server"
    env = os.environ | {"GST_PLUGIN_PATH": plugins, "CAMERA_SERVER": server}
    result = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
