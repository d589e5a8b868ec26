"""Runs the code of docs/python.md, with stand-ins for the model and the camera."""

import re
from pathlib import Path

import pytest
from tensors import opened, photo

GUIDE = Path(__file__).parents[2] / "docs/python.md"


def test_the_guides_code_runs():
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
    for code in re.findall(r"```python\n(.*?)```", GUIDE.read_text(), re.DOTALL):
        exec(code.replace("v4l2src", "videotestsrc num-buffers=2 ! jpegenc"), names)
    assert steps == [((3, 3, 224, 224), [7] * 3)] * 2
    assert (names["pixels"].shape, names["crops"].shape) == ((1, 3, 196, 280), (1, 3, 224, 224))
    assert [max(opened(file).size) for file in names["jpegs"]] == [256] * 3
    assert names["batch"].timestamps == [pytest.approx(1 / 30)]
