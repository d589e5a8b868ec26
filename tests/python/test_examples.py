"""Runs the examples on generated inputs."""

import re
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import closing

import cv2
import numpy as np
import pytest
from footage import (
    FRAMES,
    HEIGHT,
    WIDTH,
    HttpCamera,
    clip,
    number_of_denoised,
    scene,
    to_jpeg,
    to_pixels,
    write_clip,
)
from host import DIRECT, ROOT, built, require_elements, require_gi, require_gpu, wait_until
from launch import launch
from manual import find
from PIL import Image, ImageOps

EXAMPLES = ROOT / "examples"
EVERY_FRAME = list(range(FRAMES))
EXIF_ORIENTATION = 0x0112


def run(*command, fails=False):
    result = subprocess.run(command, env=DIRECT, capture_output=True, text=True, timeout=60, check=False)
    assert result.returncode == int(fails), result.stdout + result.stderr
    return result


def numbers_in(folder):
    return [number_of_denoised(file.read_bytes()) for file in sorted(folder.glob("*.jpg"))]


def numbers_in_matroska(path):
    launch(f"filesrc location={path.name} ! matroskademux ! multifilesink location=%02d.jpg", cwd=path.parent)
    return numbers_in(path.parent)


def test_usb_camera_with_a_recorded_stream(tmp_path):
    run(EXAMPLES / "usb-camera.sh", write_clip(tmp_path / "my clip.mjpeg"), tmp_path / "out.mkv")
    assert numbers_in_matroska(tmp_path / "out.mkv") == EVERY_FRAME


def test_http_camera(tmp_path):
    require_elements("souphttpsrc")
    with closing(HttpCamera(once=True).switch_on()) as camera:
        run(EXAMPLES / "http-camera.sh", camera.url, tmp_path / "out.mkv")
    assert numbers_in_matroska(tmp_path / "out.mkv") == EVERY_FRAME


def test_rtp_out_and_back(tmp_path):
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        port = str(probe.getsockname()[1])
    clean = write_clip(tmp_path / "clip.mjpeg", [to_jpeg(scene(number)) for number in EVERY_FRAME])
    command = [EXAMPLES / "rtp-receive.sh", port, tmp_path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as receiver:
        try:
            assert any("PLAYING" in line for line in receiver.stdout)
            run(EXAMPLES / "rtp-send.sh", clean, port)
            wait_until(lambda: len(list(tmp_path.glob("*.jpg"))) == FRAMES)
            receiver.send_signal(signal.SIGINT)
            assert receiver.wait(30) == 0
        finally:
            receiver.kill()
    assert numbers_in(tmp_path) == EVERY_FRAME


@pytest.mark.parametrize("name", ["clip.avi", "clip.mov"])
def test_to_mkv(tmp_path, name):
    run(EXAMPLES / "to-mkv.sh", write_clip(tmp_path / name), tmp_path / "out.mkv")
    assert numbers_in_matroska(tmp_path / "out.mkv") == EVERY_FRAME


def test_a_recording_survives_a_camera_that_changes(tmp_path):
    kinds = [
        (160, 120, "RGB", 2),
        (320, 180, "RGB", 1),
        (90, 121, "L", 0),
        (1280, 720, "RGB", 0),
        (160, 120, "RGB", 2),
    ]
    with open(tmp_path / "clip.mjpeg", "wb") as stream:
        for width, height, mode, subsampling in kinds:
            Image.new(mode, (width, height), "white").save(stream, "JPEG", subsampling=subsampling)
    run(EXAMPLES / "usb-camera.sh", tmp_path / "clip.mjpeg", tmp_path / "out.mkv")
    launch("filesrc location=out.mkv ! matroskademux ! multifilesink location=%02d.jpg", cwd=tmp_path)
    frames = [Image.open(file) for file in tmp_path.glob("*.jpg")]
    assert [(frame.size, frame.getpixel((40, 30))) for frame in frames] == [
        ((80, 60), (255, 255, 255))
    ] * len(kinds)


def test_depth_is_smoothed_up_to_the_edge_and_filled(tmp_path):
    random = np.random.default_rng(1)
    near = np.zeros((HEIGHT, WIDTH), bool)
    near[32:96, 48:112] = True
    truth = np.where(near, 1000, 4000)
    depth = (truth + random.normal(0, 40, truth.shape)) * (random.random(truth.shape) > 0.1)
    cv2.imwrite(str(tmp_path / "depth.png"), depth.astype(np.uint16))
    colours = np.where(near[..., None], (220, 120, 40), (30, 60, 120)).astype(np.uint8)
    (tmp_path / "guide.jpg").write_bytes(to_jpeg(colours, subsampling="4:4:4"))

    run(EXAMPLES / "depth.sh", tmp_path / "depth.png", tmp_path / "guide.jpg", tmp_path / "out.png")

    error = np.abs(cv2.imread(str(tmp_path / "out.png"), cv2.IMREAD_UNCHANGED) - truth)
    assert error.mean() < 6
    assert error.max() < 40


def test_cuda_memory_into_cudaconvert(tmp_path):
    require_gpu()
    require_elements("cudaconvert")
    frames = [to_jpeg(scene(number)) for number in EVERY_FRAME]
    run(EXAMPLES / "to-cudaconvert.sh", write_clip(tmp_path / "clip.mjpeg", frames), tmp_path / "out.bgra")
    converted = np.fromfile(tmp_path / "out.bgra", np.uint8).reshape(FRAMES, HEIGHT, WIDTH, 4)
    for bgra, jpeg in zip(converted, frames, strict=True):
        assert np.abs(bgra[..., 2::-1].astype(int) - to_pixels(jpeg)).mean() < 2


def test_cuda_memory_into_nvh264enc(tmp_path):
    require_gpu()
    require_elements("nvh264enc", "h264parse", "nvh264dec")
    run(EXAMPLES / "to-h264.sh", write_clip(tmp_path / "clip.mjpeg", clip(640, 480)), tmp_path / "out.mkv")
    launch(
        "filesrc location=out.mkv ! matroskademux ! h264parse ! nvh264dec ! cudadownscale width=80 height=64"
        " fit=stretch ! cudajpegenc ! multifilesink location=%02d.jpg",
        cwd=tmp_path,
    )
    assert numbers_in(tmp_path) == EVERY_FRAME


def test_own_kernel_sees_each_setting_without_a_download(tmp_path):
    program = built("examples/own-kernel")
    require_gpu()
    photo = to_jpeg(np.random.default_rng(2).integers(0, 256, (77, 203, 3), np.uint8))
    (tmp_path / "photo.jpg").write_bytes(photo)

    output = run(program, tmp_path / "photo.jpg").stdout

    green = to_pixels(photo)[..., 1].copy()
    filtered = {radius: cv2.medianBlur(green, 2 * radius + 1).astype(int) for radius in (0, 1, 2, 4)}
    expected = [(str(radius), str(np.abs(np.diff(plane)).sum())) for radius, plane in filtered.items()]
    assert re.findall(r"radius (\d+): roughness (\d+)", output) == expected
    assert "uploads=(guint64)0, downloads=(guint64)0" in output


def test_own_kernel_names_a_bad_first_file_and_goes_on(tmp_path):
    program = built("examples/own-kernel")
    require_gpu()
    (tmp_path / "text.jpg").write_text("no picture")
    for number in (0, 1):
        (tmp_path / f"{number}.jpg").write_bytes(to_jpeg(scene(number)))

    result = run(program, *(tmp_path / f"{name}.jpg" for name in ("text", 0, 1)), fails=True)

    assert "text.jpg: not a JPEG" in result.stderr
    greens = [to_pixels(to_jpeg(scene(number)))[..., 1].astype(int) for number in (0, 1)]
    expected = [(str(number), str(np.abs(np.diff(green)).sum())) for number, green in enumerate(greens)]
    assert re.findall(r"(\d)\.jpg, radius 0: roughness (\d+)", result.stdout) == expected


def test_a_copied_program_builds_as_the_readme_says(tmp_path):
    folder, program = "application", "own-kernel"
    (command,) = find("sh", f"^cd {folder} && ")
    compiler = command.split()[3]
    built("build.ninja")  # so the headers are on this machine
    if not shutil.which(compiler):
        pytest.skip(f"{compiler} is not on PATH")
    shutil.copytree(EXAMPLES / folder, tmp_path / folder)
    subprocess.run(command, shell=True, cwd=tmp_path, check=True)
    assert run(tmp_path / folder / program, fails=True).stderr.startswith("usage")


@pytest.fixture(scope="module")
def numpy_frames():
    require_gi()
    return sys.executable, EXAMPLES / "numpy_frames.py"


def test_numpy_frames_equal_pillow_and_opencv(tmp_path, numpy_frames):
    frames = clip(101, 75)
    run(*numpy_frames, write_clip(tmp_path / "clip.mjpeg", frames), tmp_path / "out.npz")
    for array, jpeg in zip(np.load(tmp_path / "out.npz").values(), frames, strict=True):
        np.testing.assert_array_equal(array, cv2.medianBlur(to_pixels(jpeg), 3))


def with_orientation(picture, orientation):
    exif = Image.Exif()
    exif[EXIF_ORIENTATION] = orientation
    return to_jpeg(picture, exif=exif)


@pytest.mark.parametrize("orientation", [2, 3, 6, 8])
def test_numpy_frames_are_upright(tmp_path, numpy_frames, orientation):
    (tmp_path / "photo.jpg").write_bytes(with_orientation(scene(3, 101, 75), orientation))
    run(*numpy_frames, tmp_path / "photo.jpg", tmp_path / "out.npz")
    upright = np.array(ImageOps.exif_transpose(Image.open(tmp_path / "photo.jpg")))
    (array,) = np.load(tmp_path / "out.npz").values()
    np.testing.assert_array_equal(array, cv2.medianBlur(upright, 3))


def test_numpy_frames_names_a_bad_file(tmp_path, numpy_frames):
    (tmp_path / "text.jpg").write_text("no picture")
    assert "not a JPEG" in run(*numpy_frames, tmp_path / "text.jpg", tmp_path / "out.npz", fails=True).stderr


PHOTO = to_jpeg(scene(0))
BAD_FILES = {
    "not a JPEG": b"no picture",
    "no start-of-image": b"",
    "only tables": PHOTO[: PHOTO.index(b"\xff\xc0")] + b"\xff\xd9",
    "header is cut off": PHOTO[:200],
    "scan ends": PHOTO[: len(PHOTO) * 2 // 3],
}


@pytest.mark.parametrize("cause", BAD_FILES)
def test_each_request_gets_its_own_reply_after_a_bad_first_file(tmp_path, cause):
    require_gi()
    good = [with_orientation(scene(number, 101 + number, 75), 6) for number in range(3)]
    files = [BAD_FILES[cause], good[0], BAD_FILES[cause], BAD_FILES[cause], good[1], good[2]]
    paths = [tmp_path / f"{index}.jpg" for index in range(len(files))]
    for path, file in zip(paths, files, strict=True):
        path.write_bytes(file)

    replies = run(sys.executable, EXAMPLES / "decode_requests.py", *paths).stdout.splitlines()

    for path, file, reply in zip(paths, files, replies, strict=True):
        if file in good:
            upright = ImageOps.exif_transpose(Image.open(path))
            assert reply == f"{path}: {upright.width}x{upright.height}, mean {np.mean(upright):.3f}"
        else:
            assert reply.startswith(str(path)) and cause in reply
