"""The command `cudaimage thumbnails`, beside Pillow."""

import io
import os
import pty
import resource
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from footage import scene, to_jpeg
from PIL import Image, ImageCms, ImageOps
from profiles import ADOBE_RGB, matrix_profile

COMMAND = [sys.executable, "-m", "cudaimage", "thumbnails"]
ORIENTATION, ARTIST, COPYRIGHT, GPS = 0x0112, 0x013B, 0x8298, 0x8825
WIDE = matrix_profile(ADOBE_RGB, 2.2)
PHOTO = to_jpeg(scene(1, 160, 120))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in").mkdir()
    return tmp_path


def put(files):
    for name, contents in files.items():
        os.makedirs(os.path.dirname(name), exist_ok=True)
        with open(name, "wb") as file:
            file.write(contents)


def run(*arguments, status=0, **options):
    result = subprocess.run([*COMMAND, *arguments], capture_output=True, text=True, timeout=120, **options)
    assert result.returncode == status, result.stderr
    assert "Traceback" not in result.stderr
    return result


def files_in(top):
    return {os.path.relpath(os.path.join(at, name), top) for at, _, names in os.walk(top) for name in names}


def exif_with(tags):
    exif = Image.Exif()
    exif.update(tags)
    return exif


def error_beside(thumbnail, expected):
    expected.thumbnail((max(thumbnail.size),) * 2, Image.LANCZOS, reducing_gap=None)
    assert thumbnail.size == expected.size
    return np.abs(np.asarray(thumbnail.convert("RGB"), int) - expected).mean()


@pytest.mark.parametrize("options", [[], ["--denoise"], ["--tune", "libjpeg", "--no-progressive"]])
def test_mixed_photos_are_upright_and_fit(options):
    photos = {
        "b plain.jpg": ("RGB", (320, 240), 1, {}),
        "c 100%.JPG": ("RGB", (300, 200), 6, {"subsampling": "4:2:2"}),
        "e.jpeg": ("RGB", (201, 402), 3, {"progressive": True, "subsampling": "4:4:4"}),
        "f grey.jpg": ("L", (256, 128), 8, {}),
        "g ink.jpg": ("CMYK", (128, 256), 5, {}),
        "h small.jpg": ("RGB", (48, 32), 2, {}),
        "i.PNG": ("RGB", (200, 100), 6, {}),
        "j.webp": ("RGB", (128, 96), 1, {}),
        "k.tif": ("L", (128, 96), 1, {}),
        "l really png.jpg": ("P", (128, 96), 1, {"format": "PNG"}),
    }
    for number, (name, (mode, size, turn, saving)) in enumerate(photos.items()):
        picture = Image.fromarray(scene(number, *size)).convert(mode, dither=Image.Dither.NONE)
        picture.save(f"in/{name}", exif=exif_with({ORIENTATION: turn}), **saving)

    assert (
        run("in", "out", "--size", "64", "--size", "500", *options).stdout
        == "10 made, 0 up to date, 0 failed\n"
    )

    for name, (mode, *_) in photos.items():
        for size in (64, 500):
            expected = ImageOps.exif_transpose(Image.open(f"in/{name}")).convert("RGB")
            thumbnail = Image.open(f"out/{size}/{name}{'' if '.jp' in name.lower() else '.jpg'}")
            assert max(thumbnail.size) == min(size, max(expected.size)), name
            assert thumbnail.mode == ("L" if mode == "L" else "RGB"), name
            assert thumbnail.getexif().get(ORIENTATION, 1) == 1, name
            assert ("progressive" in thumbnail.info) == ("--no-progressive" not in options)
            assert error_beside(thumbnail, expected) < (15 if mode == "P" else 5), name


@pytest.mark.parametrize("extension", ["jpg", "png"])
def test_colours_become_srgb_and_only_the_rights_stay(extension):
    tags = exif_with({ARTIST: "The author", COPYRIGHT: "The owner", 0x010F: "Maker", GPS: {1: "N"}})
    picture = Image.new("RGB", (80, 60), (180, 90, 60))
    picture.save(f"in/a.{extension}", exif=tags, icc_profile=WIDE)
    run("in", "out")
    (thumbnail,) = [Image.open(f"out/256/{name}") for name in files_in("out/256")]
    expected = ImageCms.profileToProfile(picture, io.BytesIO(WIDE), ImageCms.createProfile("sRGB"))
    assert error_beside(thumbnail, expected) < 2 < error_beside(thumbnail, picture)
    assert dict(thumbnail.getexif()) == {ARTIST: "The author", COPYRIGHT: "The owner", ORIENTATION: 1}
    assert "icc_profile" not in thumbnail.info


def test_transparency_lies_on_white_and_16_bits_keep_their_brightness():
    Image.new("RGBA", (40, 30), (0, 0, 0, 0)).save("in/clear.png")
    Image.fromarray(np.full((30, 40), 0x6000, np.uint16)).save("in/deep.png")
    run("in", "out", "--size", "20", "--denoise")
    assert Image.open("out/20/clear.png.jpg").getpixel((5, 5)) == (255, 255, 255)
    assert abs(Image.open("out/20/deep.png.jpg").getpixel((5, 5)) - 0x60) <= 1


def test_an_untidy_library_names_its_bad_files_and_does_the_rest(folder):
    odd = [
        "-rf.jpg",
        "two\nlines.jpg",
        "$(id) ä.jpg",
        ".hidden.jpg",
        os.fsdecode(b"latin\xe9.jpg"),
        "x" * 251 + ".jpg",
    ]
    names = (
        [f"{number % 7}/deep/{number}.jpg" for number in range(200)] + odd + ["twin.png.jpg", "dir.jpg/a.jpg"]
    )
    put({f"in/{name}": to_jpeg(np.full((16, 24, 3), number, np.uint8)) for number, name in enumerate(names)})
    bad = {
        "cut.jpg": PHOTO[:-500],
        "empty.jpg": b"",
        "\x1b[2J.png": b"text",
        "twin.png": PHOTO,
        "phone.heic": b"\0\0\0\x18ftypheic",
    }
    put(
        {f"in/{name}": contents for name, contents in bad.items()}
        | {"in/._a.jpg": b"macOS", "in/notes.txt": b""}
    )
    os.symlink("nowhere", "in/gone.jpg")
    os.symlink("..", "in/0/loop")
    os.symlink(folder, "in/above")
    os.mkfifo("in/pipe.jpg")

    lines = run("in", "out", "--size", "12", status=1).stderr.splitlines()

    causes = dict(line.removeprefix("in/").split(": ", 1) for line in lines)
    assert set(causes) == {
        "cut.jpg",
        "empty.jpg",
        r"\x1b[2J.png",
        "twin.png",
        "phone.heic",
        "gone.jpg",
        "pipe.jpg",
    }
    assert "the scan ends" in causes["cut.jpg"] and "HEIF" in causes["phone.heic"]
    assert files_in("out/12") == set(names)
    for number, name in enumerate(names):
        assert np.abs(np.asarray(Image.open(f"out/12/{name}"), int) - number).max() <= 1, name
    run("in", "out", "--size", "12", "--keep-damaged", status=1)
    assert files_in("out/12") == {*names, "cut.jpg"}


def test_only_what_changed_is_made_again():
    put({"in/a.jpg": PHOTO, "in/b.jpg": PHOTO, "in/c.jpg": PHOTO, "older/b.jpg": to_jpeg(scene(2, 90, 120))})
    os.utime("older/b.jpg", (0, 0))
    os.utime("in/c.jpg", (2**32, 2**32))
    run("in", "out")
    assert run("in", "out").stdout.startswith("0 made, 3 up to date")
    shutil.copy2("older/b.jpg", "in/b.jpg")
    put({"out/256/a.jpg": b""})
    assert run("in", "out").stdout.startswith("2 made, 1 up to date")
    assert Image.open("out/256/b.jpg").size == (90, 120)
    before = os.stat("out/256/a.jpg")
    assert run("in", "out", "--size", "256", "--size", "32").stdout.startswith("3 made")
    assert os.stat("out/256/a.jpg").st_ino == before.st_ino
    run("in", "out", "--force", "--quality", "30")
    assert os.stat("out/256/a.jpg").st_size < before.st_size


def test_it_walks_none_of_its_own_output():
    put({"in/a.jpg": PHOTO})
    run("in", "in/small/", "--size", "32")
    os.symlink("small", "in/link")
    run("in", "in/small", "--size", "64")
    assert files_in("in") == {"a.jpg", "small/32/a.jpg", "small/64/a.jpg"}
    run("in/small/64", "in/small")
    assert files_in("in/small/256") == {"a.jpg"}


def test_it_never_writes_over_a_photo():
    photos = {
        "in/a.jpg": PHOTO,
        "in/one/b.jpg": PHOTO,
        "in/two/b.jpg": PHOTO,
        "in/256/c.jpg": PHOTO,
        "own/100/a.jpg": PHOTO,
    }
    put(photos)
    for folders in (["in", "in"], ["in", "./in/"], ["in/256", "in"]):
        assert "among the photos" in run(*folders, status=2).stderr
    assert "is no thumbnail" in run("in", "own", "--size", "100", "--force", status=1).stderr
    os.makedirs("out/256")
    os.symlink("../../in/two", "out/256/one")
    os.link("in/a.jpg", "out/256/a.jpg")
    assert len(run("in", "out", "--force", status=1).stderr.splitlines()) == 2
    for name in photos:
        with open(name, "rb") as file:
            assert file.read() == PHOTO, name


def test_a_failed_write_leaves_no_part_of_a_file():
    put({"in/a.jpg": PHOTO})
    result = run(
        "in", "out", status=1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (300, 300))
    )
    assert "a.jpg: its thumbnail cannot be written: File too large" in result.stderr
    assert files_in("out") == set()


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_stop_leaves_whole_files_and_a_terminal_shows_progress(stop):
    put({"in/0.jpg": to_jpeg(scene(1, 640, 480))})
    for number in range(1, 20000):
        os.link("in/0.jpg", f"in/{number}.jpg")
    terminal, screen = pty.openpty()
    interruptible = ["env", "--default-signal=INT"]  # a shell's background job inherits it as ignored
    process = subprocess.Popen([*interruptible, *COMMAND, "in", "out", "--threads", "2"], stderr=screen)
    os.close(screen)
    shown = b""
    while b" of 20,000 photos" not in shown:
        shown += os.read(terminal, 4096)
    while not files_in("out"):
        time.sleep(0.01)
    process.send_signal(stop)
    assert process.wait(20) == 130
    os.close(terminal)
    assert len(files_in("out")) < 20000
    for name in files_in("out"):
        assert name.endswith(".jpg") and Image.open(f"out/{name}").load()


def test_wrong_arguments_say_what_is_wrong():
    assert "the source is not a folder" in run("nowhere", "out", status=2).stderr
    assert "0 is not from 1" in run("in", "out", "--size", "0", status=2).stderr
    assert run("in", "out").stdout.startswith("0 made")
