import gc
import io
import itertools
import os
import pickle
import signal
import subprocess
import sys
import time
from pathlib import Path

import cudaimage
import numpy as np
import pytest
from PIL import Image, ImageOps
from tensors import METHODS, SETTINGS, USUAL, expected_batch, photo

FILES = [photo(seed) for seed in range(50)]


def load_all(files, **settings):
    return np.concatenate([batch.numpy() for batch in cudaimage.load(files, **USUAL | settings)])


IDLE_SECONDS = 2  # after which a worker has ended


def our_threads():
    return sum((task / "comm").read_text() == "cudaimage\n" for task in Path("/proc/self/task").iterdir())


@pytest.mark.parametrize("settings", SETTINGS, ids=str)
def test_the_values_are_pillows(settings):
    np.testing.assert_array_equal(
        load_all(FILES, batch=32, **settings), expected_batch(FILES, **USUAL | settings)
    )


def test_large_pictures_are_pillows_too():
    files = [photo(0, (4000, 3000)), photo(1), photo(2, (9000, 200)), photo(3, (1500, 1000))]
    settings = {"size": (224, 224), "resize_short": 256, "method": "lanczos"}
    np.testing.assert_array_equal(
        load_all(files, batch=4, **settings), expected_batch(files, **USUAL | settings)
    )


@pytest.mark.parametrize("method", METHODS)
def test_tall_pictures_have_the_installed_pillows_order_of_passes(method):
    sizes = [
        (50, 400),
        (48, 41),
        (30, 90),
        (60, 64),
        (60, 65),
        (9, 900),
        (9, 901),
        (300, 3000),
        (20, 40),
        (20, 39),
    ]
    files = [photo(seed, size) for seed, size in enumerate(sizes)]
    np.testing.assert_array_equal(
        load_all(files, batch=16, method=method), expected_batch(files, **USUAL | {"method": method})
    )


def test_the_default_is_pillow_12():
    file = photo(0, (50, 400))
    narrowed = Image.open(io.BytesIO(file)).resize((48, 400), Image.BILINEAR)
    (batch,) = cudaimage.load([file], size=(48, 40), dtype="uint8", layout="nhwc")
    np.testing.assert_array_equal(batch.numpy()[0], narrowed.resize((48, 40), Image.BILINEAR))


@pytest.mark.parametrize("color", [(1, 2, 250), [1, 2, 250], np.array([1, 2, 250], np.uint8), 0xFF0102FA])
def test_the_bars_take_a_colour_in_either_form(color):
    values = load_all([photo(0, (100, 10))], fit="pad", bar_color=color, layout="nhwc")
    assert values[0, 0, 0].tolist() == [1, 2, 250]


@pytest.mark.parametrize("crop", [(0.1, 0.1, 0.5, 0.5), (0, 0, 1.0, 1.0), np.float32([0, 0.5, 1, 0.5])])
def test_a_crop_in_fractions_must_say_so(crop):
    with pytest.raises(ValueError, match="fractions=True"):
        load_all(FILES[:1], crops=[crop])


def failing_after(items):
    yield from items
    raise OSError("the shard ends")


@pytest.mark.parametrize("count", [0, 3, 8, 41])
@pytest.mark.parametrize("fault", ["files", "crops", "no file", "too few crops"])
def test_what_came_before_an_error_is_delivered(count, fault):
    files, crops, cause = {
        "files": (failing_after(FILES[:count]), None, "the shard ends"),
        "crops": (FILES, failing_after([None] * count), "the shard ends"),
        "no file": ([*FILES[:count], 5, *FILES], None, "not int"),
        "too few crops": (FILES, [None] * count, "fewer crops"),
    }[fault]
    slots = []
    with pytest.raises((OSError, TypeError, ValueError), match=cause):
        for batch in cudaimage.load(files, crops=crops, batch=4, **USUAL):
            slots += list(batch.numpy())
    np.testing.assert_array_equal(slots, list(expected_batch(FILES, **USUAL)[:count]))


def test_a_header_may_start_again():
    file = FILES[0]
    files = [file[:20] + file, b"\xff\xd8\xff\xd9" + file, file[:20] + b"\xff\xd8" + file[20:]]
    np.testing.assert_array_equal(load_all(files), expected_batch([file] * 3, **USUAL))


def test_paths_and_bytes_of_any_kind_keep_their_order(tmp_path):
    names = [tmp_path / os.fsdecode(name) for name in (b"a b.jpg", b"\xff%d.jpg")]
    for name, file in zip(names, FILES, strict=False):
        name.write_bytes(file)
    files = iter([names[0], str(names[1]), bytearray(FILES[2]), np.frombuffer(FILES[3], np.uint8), FILES[4]])
    batches = list(cudaimage.load(files, batch=2, **USUAL))
    assert [(len(batch), batch.shape) for batch in batches] == [(2, (2, 3, 40, 48))] * 2 + [
        (1, (1, 3, 40, 48))
    ]
    np.testing.assert_array_equal(np.concatenate(batches), expected_batch(FILES[:5], **USUAL))
    assert list(cudaimage.load([])) == []


def test_crops_and_flips():
    file = photo(0, (100, 80))
    picture = Image.open(io.BytesIO(file)).convert("RGB")
    crops = [
        (10, 20, 50, 30),
        (11, 0, 89, 80, True),
        None,
        cudaimage.Crop(0.1, 0.5, 0.9, 0.25, fractions=True),
    ]
    parts = [
        picture.crop(box).resize((48, 40), Image.BILINEAR)
        for box in [(10, 20, 60, 50), (11, 0, 100, 80), None, (10, 40, 100, 60)]
    ]
    parts[1] = ImageOps.mirror(parts[1])
    (batch,) = cudaimage.load([file] * 4, crops=crops, batch=4, layout="nhwc", **USUAL)
    np.testing.assert_array_equal(batch.numpy(), np.stack(parts))
    np.testing.assert_allclose(batch.geometry[0].to_picture([0, 0, 48, 40]), [10, 20, 60, 50])
    np.testing.assert_allclose(batch.geometry[1].to_picture([[0, 0, 24, 20]]), [[55.5, 0, 100, 40]])


def test_bad_files_cost_only_their_own_slots(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    bad = {
        1: (tmp_path / "missing.jpg", "No such file"),
        2: (tmp_path, "directory"),
        3: (tmp_path / "pipe", "not a regular file"),
        5: (b"", "not a JPEG"),
        6: (FILES[0][:-100], "ends before its last block"),
        7: (photo(0, (300, 300)), "300x300"),
        8: (FILES[0], "crop of 999x5"),
    }
    files = [bad[slot][0] if slot in bad else FILES[slot] for slot in range(10)]
    crops = [(0, 0, 999, 5) if slot == 8 else None for slot in range(10)]
    (batch,) = cudaimage.load(files, crops=crops, batch=10, on_error="zero", max_pixels=50_000, **USUAL)
    expected = expected_batch(FILES[:10], **USUAL)
    expected[list(bad)] = 0
    np.testing.assert_array_equal(batch.numpy(), expected)
    assert batch.errors.keys() == bad.keys()
    assert [slot for slot, (_, cause) in bad.items() if cause not in batch.errors[slot]] == []


def test_an_error_names_its_file_after_the_batches_before_it(tmp_path):
    (tmp_path / "cat.png").write_bytes(b"\x89PNG")
    batches = cudaimage.load([*FILES[:3], tmp_path / "cat.png"], batch=2)
    next(batches)
    with pytest.raises(cudaimage.BadImageError, match=r"cat\.png: not a JPEG") as caught:
        next(batches)
    assert pickle.loads(pickle.dumps(caught.value)).index == 3
    with pytest.raises(cudaimage.BadImageError, match="input 1: not a JPEG"):
        load_all([FILES[0], b"text"])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"size": (0, 5)}, "width"),
        ({"size": (1, 2, 3)}, "neither one side"),
        ({"batch": -1}, "batch=-1"),
        ({"dtype": "float64"}, "none of float32, float16"),
        ({"mean": (1, 2)}, "mean has 2 numbers"),
        ({"mean": (123.7, 116.3, 103.5)}, "divide mean and std by 255"),
        ({"std": 57.4}, "divide mean and std by 255"),
        ({"bar_color": (1, 2)}, "red, green, blue"),
        ({"bar_color": (0.5, 0.5, 0.5)}, "whole numbers"),
        ({"bar_color": (0, 0, 256)}, "0 to 255"),
        ({"pillow": 11}, "Pillow"),
        ({"on_error": "drop"}, "on_error='drop'"),
        ({"damaged": True}, "none of error, keep"),
        ({"flip": 2}, "probability"),
        ({"crop": cudaimage.RandomResizedCrop(scale=(1, 0.5))}, "scale is no range"),
        ({"crop": cudaimage.RandomResizedCrop(ratio=1)}, "two ranges"),
        ({"resize": 256, "resize_short": 256}, "exclude each other"),
        ({"device": "gpu"}, "none of auto, cpu"),
        ({"device": "cuda:99"}, "CUDA cannot be used"),
        ({"batch_size": 2}, "batch_size is none of the keywords"),
    ],
)
def test_wrong_settings_are_named_at_the_call(settings, message):
    with pytest.raises((ValueError, TypeError, RuntimeError), match=message):
        cudaimage.load(FILES, **settings)


def test_one_path_is_not_taken_for_its_letters():
    with pytest.raises(TypeError, match="in a list"):
        cudaimage.load("photo.jpg")


def test_read_ahead_is_bounded_and_an_abandoned_iterator_ends_its_threads():
    load_all([photo(0, (800, 800))])  # starts the threads that the CPU backend keeps for the whole process
    time.sleep(IDLE_SECONDS)
    before, numbers = our_threads(), itertools.count()
    batches = cudaimage.load((FILES[number % 50] for number in numbers), batch=20, **USUAL)
    first = next(batches)
    time.sleep(0.1)
    assert next(numbers) <= 60
    assert our_threads() > before
    del batches
    gc.collect()
    time.sleep(IDLE_SECONDS)
    assert our_threads() == before
    np.testing.assert_array_equal(first.numpy(), expected_batch(FILES[:20], **USUAL))


@pytest.mark.parametrize(("kind", "is_read_early"), [("JPEG", False), ("PNG", True)])
def test_only_slow_files_get_a_second_large_batch_ahead(tmp_path, kind, is_read_early):
    early, late = tmp_path / "early", tmp_path / "late"
    Image.new("RGB", (40, 30), "teal").save(early, kind)
    late.write_bytes(photo(1, (40, 30)))
    batches = cudaimage.load([early] * 96 + [late] * 32, batch=32, threads=2, size=8, on_error="zero")
    next(batches)
    next(batches)
    time.sleep(1)
    late.unlink()
    assert [len(batch.errors) for batch in batches] == [0, 0 if is_read_early else 32]


def test_ctrl_c_ends_it_within_a_long_batch(tmp_path):
    (tmp_path / "slow.jpg").write_bytes(photo(3, (2000, 2000)))
    # A shell's background job inherits SIGINT as ignored.
    program = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    program += "; import cudaimage; b = cudaimage.load(['slow.jpg'] * 60000, size=4, batch=60000)"
    program += "; print(flush=True); next(b)"
    with subprocess.Popen(
        [sys.executable, "-c", program], cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        try:
            process.stdout.readline()
            time.sleep(1)
            process.send_signal(signal.SIGINT)
            assert b"KeyboardInterrupt" in process.communicate(timeout=5)[1]
        finally:
            process.kill()
