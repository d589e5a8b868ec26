"""Runs the examples with their real models, which come from the Hugging Face hub."""

import csv
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw
from tensors import photo

EXAMPLES = Path(__file__).parents[2] / "examples"


def run(name, *arguments):
    environment = os.environ | {
        "RAY_ADDRESS": "local",
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    }
    command = [sys.executable, EXAMPLES / name, *arguments]
    result = subprocess.run(
        command, env=environment, capture_output=True, text=True, timeout=300, check=False
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("photos")
    for seed in range(6):
        (folder / f"{seed}.JPG").write_bytes(photo(seed, (300 + 37 * seed, 400 - 41 * seed)))
    (folder / "bad.jpg").write_text("no picture")
    return folder


@pytest.fixture(scope="module")
def classified(folder):
    pytest.importorskip("timm")
    return run("classify.py", folder, "--compare")


def test_the_logits_are_those_of_torchvisions_transforms(classified):
    *lines, verdict = classified.stdout.splitlines()
    assert len(lines) == 6
    assert verdict == "The largest difference from Pillow's logits: 0.0"
    assert "bad.jpg: not a JPEG" in classified.stderr


def test_a_local_ray_cluster_gives_the_same_labels(folder, classified, tmp_path):
    pytest.importorskip("ray")
    labels = pytest.importorskip("timm.data").ImageNetInfo()
    run("classify_with_ray.py", folder, tmp_path, "--share", "3")
    rows = [row for file in tmp_path.glob("*.csv") for row in csv.DictReader(file.read_text().splitlines())]
    lines = [
        f"{row['path']}\t{labels.index_to_description(int(row['class']))}" for row in rows if not row["error"]
    ]
    assert sorted(lines) == classified.stdout.splitlines()[:-1]
    assert [Path(row["path"]).name for row in rows if row["error"]] == ["bad.jpg"]


def clock(side):
    face, middle = Image.new("RGB", (side, side), "lightgrey"), side / 2
    pen = ImageDraw.Draw(face)
    pen.ellipse((0, 0, side - 1, side - 1), "white", "black", side // 20)

    def at(hour, reach):
        return middle * (1 + reach * np.sin(hour * np.pi / 6)), middle * (
            1 - reach * np.cos(hour * np.pi / 6)
        )

    for hour in range(1, 13):
        pen.text(at(hour, 0.72), str(hour), "black", anchor="mm", font_size=side // 8)
    for hour, reach in ((10, 0.4), (2, 0.6)):
        pen.line((*at(0, 0), *at(hour, reach)), "black", side // 40)
    return face


def test_detections_lie_on_the_object_in_the_cameras_pixels(tmp_path):
    pytest.importorskip("transformers")
    frame = Image.new("RGB", (960, 400), "lightgrey")
    frame.paste(clock(240), (600, 60))
    frame.save(tmp_path / "0.jpg", quality=95)
    result = run(
        "detect.py", f"multifilesrc location={tmp_path}/%d.jpg", "--side", "640", "--least-score", "0.5"
    )
    (found,) = [thing for thing in json.loads(result.stdout)["objects"] if thing["label"] == "clock"]
    np.testing.assert_allclose(found["box"], [600, 60, 840, 300], atol=15)
