"""Runs the examples with their real models, which come from the Hugging Face hub."""

import csv
import json
import os
import re
import subprocess
import sys
import tarfile
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw
from tensors import expected_batch, photo

EXAMPLES = Path(__file__).parents[2] / "examples"


def run(name, *arguments, launcher=()):
    environment = os.environ | {
        "RAY_ADDRESS": "local",
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    }
    command = [sys.executable, *launcher, EXAMPLES / name, *arguments]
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


def test_a_detected_object_is_cut_out_and_classified(tmp_path):
    pytest.importorskip("transformers")
    frame = Image.new("RGB", (960, 400), "lightgrey")
    frame.paste(clock(240), (600, 60))
    frame.save(tmp_path / "wall.png")
    lines = run("detect_and_classify.py", tmp_path / "wall.png", "--least-score", "0.5").stdout.splitlines()
    (found,) = [thing for thing in map(json.loads, lines) if thing["label"] == "clock"]
    assert "clock" in found["kind"]


@pytest.mark.parametrize("in_shards", [False, True])
def test_distributed_training_learns_and_survives_a_bad_file(in_shards, tmp_path):
    torch = pytest.importorskip("torch")
    for index in range(32):
        path = tmp_path / "photos" / str(index % 2) / f"{index}.{'png' if index == 5 else 'jpg'}"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (40 + index, 50), (200 * (index % 2), 4 * index, 90)).save(path)
        if index == 9:
            path.write_text("<html>")
        path.with_suffix(".cls").write_text(str(index % 2))
        with tarfile.open(tmp_path / f"{index // 12}.tar", "a") as shard:
            for file in (path, path.with_suffix(".cls")):
                shard.add(file, file.name)
    data = sorted(tmp_path.glob("*.tar")) if in_shards else [tmp_path / "photos"]
    ranks = min(torch.cuda.device_count() or 2, 2)
    launcher = f"-m torch.distributed.run --standalone --local-addr 127.0.0.1 --nproc-per-node {ranks}"
    options = "--classes 2 --epochs 5 --batch 8 --side 33 --learning-rate 0.002"
    output = run("train.py", *data, *options.split(), launcher=launcher.split()).stdout
    losses = [float(loss) for loss in re.findall(r"31 pictures, loss ([\d.]+)", output)]
    assert len(losses) == output.count("skipped input") == 5
    assert min(losses[2:]) < losses[0] / 2


def test_the_server_gives_each_request_its_own_size():
    pytest.importorskip("torch")
    sizes = {(300, 200): (280, 196), (57, 500): (56, 476), (10, 10): (28, 28), (2400, 1200): (1400, 700)}
    files = [photo(24 * index, size) for index, size in enumerate(sizes)]
    command = [sys.executable, EXAMPLES / "serve_patches.py", "--port", "0"]
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server,
        ThreadPoolExecutor(4) as pool,
    ):
        try:
            url = server.stdout.readline().strip()
            answers = list(pool.map(lambda file: json.load(opener.open(url, file)), files * 3))
            with pytest.raises(urllib.error.HTTPError, match="400"):
                opener.open(url, b"no picture")
        finally:
            server.kill()
    numbers = {"mean": (0.481, 0.458, 0.408), "std": (0.269, 0.261, 0.276), "dtype": "float32"}
    for file, size, answer in zip(files * 3, [*sizes.values()] * 3, answers, strict=True):
        mean = expected_batch([file], size=size, method="bicubic", **numbers).mean(dtype=float)
        assert answer == {
            "size": [*size],
            "patches": size[0] * size[1] / 28**2,
            "mean": pytest.approx(mean, abs=1e-3),
        }
