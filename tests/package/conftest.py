"""These tests are for the installed package. They share their oracles with those of the plugin."""

import sys
from pathlib import Path

import cudaimage
import pytest

sys.path.append(str(Path(__file__).parents[1] / "python"))


@pytest.fixture
def torch_on_gpu():
    if cudaimage.Transform()([]).device == "cpu":
        pytest.skip("needs a GPU")
    return pytest.importorskip("torch")
