"""Runs the manual's code for the Python package, with stand-ins for the model and the camera."""

import subprocess
import sys

import pytest
from manual import find
from PIL import Image
from tensors import opened, photo


def test_the_python_code_runs():
    torch = pytest.importorskip("torch")
    files, steps = [photo(seed, (300, 200)) for seed in range(3)], []
    names = {
        "files": files,
        "request": files[0],
        "samples": [(file, 7) for file in files],
        "rank": 0,
        "ranks": 1,
        "step": lambda pictures, labels: steps.append((pictures.shape, labels)),
        "model": torch.sum,
        "detect": lambda pictures: torch.tensor([[100, 200, 300, 400, 0.9]]),
    }
    for code in find("python", "^(?!from decode_requests )"):
        exec(code.replace("v4l2src", "videotestsrc num-buffers=2 ! jpegenc"), names)
    assert steps == [((3, 3, 224, 224), [7] * 3)] * 2
    assert (names["pixels"].shape, names["crops"].shape) == ((1, 3, 196, 280), (1, 3, 224, 224))
    assert [max(opened(file).size) for file in names["jpegs"]] == [256] * 3
    assert names["batch"].timestamps == [pytest.approx(1 / 30)]


@pytest.mark.parametrize("command", sorted(set(find("sh", "^cudaimage thumbnails "))))
def test_the_thumbnail_commands_run(command, tmp_path):
    (tmp_path / "photos/trip").mkdir(parents=True)
    (tmp_path / "photos/trip/1.jpg").write_bytes(photo(1, (1600, 1200)))
    subprocess.run([sys.executable, "-m", *command.split()], cwd=tmp_path, check=True)
    sizes = [Image.open(tmp_path / f"thumbnails/{size}/trip/1.jpg").size for size in (256, 1024)]
    assert sizes == [(256, 192), (1024, 768)]
