"""The package in a process that ends or forks at a bad moment."""

import subprocess
import sys

import pytest
from tensors import opened, photo

PRELUDE = """
import cudaimage, itertools, os, signal, sys, threading, time, warnings
warnings.simplefilter("ignore")
photos = itertools.repeat("a.jpg")
def in_daemons(work):
    for _ in range(3):
        threading.Thread(target=work, daemon=True).start()
def loads_in_a_child(**options):
    if not (child := os.fork()):
        signal.alarm(20)
        values = next(cudaimage.load(["a.jpg"], **options)).numpy()
        os._exit(int((values != first).any()))
    return os.waitpid(child, 0)[1] == 0
"""


def run(program, folder):
    (folder / "a.jpg").write_bytes(photo(0, (900, 700)))
    opened(photo(0)).save(folder / "a.png")
    result = subprocess.run(
        [sys.executable, "-c", PRELUDE + program], cwd=folder, capture_output=True, timeout=120, check=False
    )
    assert (result.returncode, result.stderr.decode()) == (0, "")


@pytest.mark.parametrize(
    "program",
    [
        "batches = cudaimage.load(photos, batch=64); kept = next(batches)",
        "in_daemons(lambda: all(cudaimage.load(photos, batch=4)))",
        "in_daemons(lambda: all(batch.__dlpack__(copy=True) for batch in cudaimage.load(photos)))",
        "in_daemons(lambda: all(next(cudaimage.load(photos)) for _ in photos))",
        "in_daemons(lambda: all(map(cudaimage.Transform(), photos)))",
        "in_daemons(lambda: all(cudaimage.encode(cudaimage.median([photo] * 3)) for photo in photos))",
        "in_daemons(lambda: all(cudaimage.median(cudaimage.decode(photo).numpy()) for photo in photos))",
        "in_daemons(lambda: all(cudaimage.Loader(photos, cudaimage.Transform(), 4)))",
        "in_daemons(lambda: all(cudaimage.load(itertools.repeat('a.png'), batch=4)))",
    ],
)
@pytest.mark.parametrize("seconds", [0, 0.6])
def test_a_program_ends_cleanly_with_work_under_way(program, seconds, tmp_path):
    run(f"{program}; time.sleep({seconds})", tmp_path)


@pytest.mark.parametrize(
    "source",
    [
        "videotestsrc",
        "multifilesrc location=a.jpg loop=true ! image/jpeg",
        "filesrc location=a.mjpeg blocksize=99",
    ],
)
def test_a_program_ends_cleanly_while_daemons_read_frames(source, tmp_path):
    (tmp_path / "a.mjpeg").write_bytes(photo(0, (900, 700)) * 100)
    run(f"in_daemons(lambda: all(cudaimage.frames({source!r}))); time.sleep(1)", tmp_path)


@pytest.mark.parametrize("device", ["cpu", None])
def test_a_child_loads_whenever_it_is_forked(device, tmp_path):
    program = f"""
first = next(cudaimage.load(photos, device={device!r})).numpy()
in_daemons(lambda: all(cudaimage.load(photos, batch=2, threads=2, device={device!r})))
assert all(loads_in_a_child(device=device) for device in ["cpu", "auto"] * 12)
"""
    run(program, tmp_path)


def test_a_file_whose_work_gives_way_to_forks_is_right_all_the_same(tmp_path):
    (tmp_path / "slow.jpg").write_bytes(photo(3, (4000, 3000)))
    program = """
alone = next(cudaimage.load(["slow.jpg"], device="cpu")).numpy()
first, got = next(cudaimage.load(photos, device="cpu")).numpy(), []
thread = threading.Thread(target=lambda: got.extend(cudaimage.load(["slow.jpg"], device="cpu")))
thread.start()
assert all(loads_in_a_child(device="cpu") for _ in range(5))
thread.join()
assert (got[0].numpy() == alone).all()
"""
    run(program, tmp_path)


def test_a_child_uses_the_transforms_and_images_of_its_parent(tmp_path):
    program = """
transform, image = cudaimage.Transform(device="cpu"), cudaimage.decode("a.jpg", device="cpu")
first = transform([image, "a.png"]).numpy()
if not (child := os.fork()):
    signal.alarm(20)
    os._exit(int((transform([image, "a.png"]).numpy() != first).any()))
assert os.waitpid(child, 0)[1] == 0
"""
    run(program, tmp_path)


def test_a_child_leaves_the_iterators_of_its_parent_alone(tmp_path):
    program = """
iterators = cudaimage.load(photos), cudaimage.frames("videotestsrc")
kept = [next(iterator) for iterator in iterators]
if not (child := os.fork()):
    signal.alarm(20)
    sys.exit()
assert os.waitpid(child, 0)[1] == 0 and all(next(iterator) for iterator in iterators)
"""
    run(program, tmp_path)
