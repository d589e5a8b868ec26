"""cudatensor gives Pillow's pixels."""

import numpy as np
import pytest
from launch import launch
from PIL import Image
from tensors import SETTINGS, USUAL, expected_batch, photo

FILES = [photo(seed) for seed in range(24)]


def properties(size, dtype, **settings):
    named = {"width": size[0], "height": size[1], "type": dtype} | settings
    return " ".join(
        f"{name.replace('_', '-')}={','.join(map(str, np.ravel(value)))}" for name, value in named.items()
    )


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tensors")
    for index, file in enumerate(FILES):
        (folder / f"{index}.jpg").write_bytes(file)
    (folder / "all.mjpeg").write_bytes(b"".join(FILES))
    source = "multifilesrc location=%d.jpg caps=image/jpeg,parsed=true"
    chains = [
        f"{source} ! cudatensor batch=8 {properties(**USUAL | settings)} ! filesink location={index}.out"
        for index, settings in enumerate(SETTINGS)
    ]
    chains.append(
        f"filesrc location=all.mjpeg ! cudatensor {properties(**USUAL)} ! filesink location=stream.out"
    )
    launch(" ".join(chains), cwd=folder)
    return folder


@pytest.mark.parametrize("index", range(len(SETTINGS)), ids=[str(settings) for settings in SETTINGS])
def test_the_values_are_pillows(folder, index):
    settings = USUAL | SETTINGS[index]
    expected = expected_batch(FILES, **settings)
    if settings["dtype"] == "bfloat16":
        values = (np.fromfile(folder / f"{index}.out", np.uint16).astype(np.uint32) << 16).view(np.float32)
    else:
        values = np.fromfile(folder / f"{index}.out", settings["dtype"])
    np.testing.assert_array_equal(values.reshape(expected.shape), expected)


def test_a_stream_of_bytes_is_cut_into_its_files(folder):
    assert (folder / "stream.out").read_bytes() == expected_batch(FILES, **USUAL).tobytes()


@pytest.mark.parametrize(
    ("pillow", "size", "height_first"),
    [
        (12, (50, 400), False),
        (12, (9, 901), True),
        (13, (50, 400), True),
        (13, (60, 64), False),
        (13, (60, 65), True),
    ],
)
def test_the_passes_have_the_order_of_that_pillow(tmp_path, pillow, size, height_first):
    (tmp_path / "in.jpg").write_bytes(photo(0, size))
    settings = properties(**USUAL | {"pillow": pillow, "layout": "nhwc"})
    launch(f"filesrc location=in.jpg ! cudatensor {settings} ! filesink location=out", cwd=tmp_path)
    between = Image.open(tmp_path / "in.jpg").resize(
        (size[0], 40) if height_first else (48, size[1]), Image.BILINEAR
    )
    assert (tmp_path / "out").read_bytes() == between.resize((48, 40), Image.BILINEAR).tobytes()
