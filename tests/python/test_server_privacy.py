"""The camera server shows nothing that a mask, a login or the configuration should keep from viewers."""

import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from footage import HttpCamera, clip, scene, to_jpeg, to_pixels, write_clip
from host import wait_until
from mock_cameras import everything_shown_by
from PIL import Image, ImageOps
from served import Server, is_masked

DOOR = "[camera Door]\nsource=clip.mjpeg\n"
LEFT_HALF = "masks=0,0,0.5,1\n"


def test_frames_are_upright_and_masks_count_as_they_are_shown(cleanup, config, tmp_path):
    expected, cameras = [], "[defaults]\nquality=95\ndenoise=off\n"
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif[0x0112] = orientation
        path = write_clip(tmp_path / f"{orientation}.mjpeg", [to_jpeg(scene(9), exif=exif)])
        shown = np.array(ImageOps.exif_transpose(Image.open(path)), int)
        shown[: len(shown) // 4, : shown.shape[1] // 2] = 0
        expected.append(np.rot90(shown, -1))
        cameras += f"[camera {orientation}]\nsource={path.name}\nmasks=0,0,0.5,0.25\nturn=90\n"
    config.write_text(cameras)
    server = cleanup(Server([f"--config={config}"]))
    for index, picture in enumerate(expected):
        assert np.abs(server.picture(index) - picture).mean() < 2, index


def test_a_masked_camera_serves_no_damaged_frame(serve_config, cleanup):
    good = clip()[5]
    camera = cleanup(HttpCamera([good, good[:-3000] + good[-2000:], good, good[:-500]])).switch_on()
    server = serve_config(f"[camera Door]\nsource={camera.url}\ndenoise=off\n{LEFT_HALF}")
    (frame,) = set(server.frames(0, 12))
    assert is_masked(to_pixels(frame)) and to_pixels(frame).max() > 100
    assert server.metric("camera_dropped_frames_total", "Door", "damaged") >= 10


@pytest.mark.parametrize("mistake", ["maks=0,0,0.5,1", "0,0,0.5,1", "quality=900", "[camera Door]"])
def test_after_any_mistake_in_its_group_a_camera_without_masks_is_withheld(
    serve_config, config, clip_file, mistake
):
    others = f"[camera Masked]\nsource=clip.mjpeg\n{LEFT_HALF}[camera Other]\nsource=clip.mjpeg\n"
    server = serve_config(DOOR + others)
    server.wait_for(0, online=True)
    config.write_text(f"{DOOR}{mistake}\n" + others.replace(LEFT_HALF, LEFT_HALF + "maks=1\n"))
    assert "Not reloaded" in server.reload()
    assert server.get("/cameras/0.jpg").status == 503
    assert is_masked(server.picture(1)) and not is_masked(server.picture(2))
    config.write_text(DOOR + LEFT_HALF + others)
    server.reload()
    assert is_masked(server.picture(0))


@pytest.mark.parametrize(
    "text",
    [
        f"{DOOR}[camrea Door]\n{LEFT_HALF}",
        f"{DOOR}[camera door]\n{LEFT_HALF}",
        f"{DOOR}[masks]\nDoor=0,0,0.5,1\n",
        LEFT_HALF + DOOR,
        f"{DOOR}[0,0,0.5,1]\n",
        f"{DOOR}# T\u00fcr\nmaks=0,0,0.5,1\n",
    ],
)
def test_a_mask_that_misses_its_group_withholds_the_camera(serve_config, config, clip_file, text):
    server = serve_config(f"# \u00c5lesund\n{DOOR}")
    server.wait_for(0, online=True)
    config.write_text(text, "latin-1")
    assert "Not reloaded" in server.reload()
    assert server.get("/cameras/0.jpg").status == 503


@pytest.mark.parametrize("line_end", ["\r", "\r\r\n", "\n\r", "\u2028", "\x85"])
def test_any_line_end_ends_a_comment(serve_config, clip_file, line_end):
    assert is_masked(serve_config(f"{DOOR}# the neighbour{line_end}{LEFT_HALF}").picture(0))


def test_watch_waits_until_the_writer_is_done(serve_config, config, clip_file):
    server = serve_config(DOOR + LEFT_HALF, "--watch")
    server.wait_for(0, online=True)
    with config.open("w") as file:
        time.sleep(1.5)
        print(DOOR, file=file, flush=True)
        config.open("a").close()
        time.sleep(2.5)
        assert is_masked(server.picture(0)) and "eloaded" not in server.log()
        file.write(LEFT_HALF + "size=40\n")
    wait_until(lambda: "Reloaded" in server.log())
    assert server.picture(0).shape[1] == 40
    config.write_text("")
    wait_until(lambda: "The file is empty" in server.log())
    assert is_masked(server.picture(0))


def test_watch_follows_the_links_that_kubernetes_swaps(serve, config, clip_file, tmp_path):
    def publish(version, text):
        (tmp_path / version).mkdir()
        (tmp_path / version / config.name).write_text(text)
        (tmp_path / "..new").symlink_to(version)
        (tmp_path / "..new").replace(tmp_path / "..data")

    publish("..1", DOOR)
    config.symlink_to(f"..data/{config.name}")
    server = serve(f"--config={config}", "--watch")
    for count, keys in enumerate([LEFT_HALF, "", LEFT_HALF], 1):
        publish(f"..{count + 1}", DOOR + keys)
        shutil.rmtree(tmp_path / f"..{count}")
        wait_until(lambda count=count: server.log().count("Reloaded") == count)
        assert is_masked(server.picture(0)) == bool(keys)


def test_no_path_of_a_source_is_shown(serve, tmp_path):
    (tmp_path / "bedroom.avi").write_bytes(b"RIFF no film")
    (tmp_path / "bedroom").mkdir()
    sources = [
        "/dev/video-bedroom",
        *(tmp_path / name for name in ("bedroom.avi", "bedroom", "bedroom.mjpeg")),
    ]
    server = serve(*(word for source in sources for word in ("camera", str(source))))
    assert all(server.problem(index) for index in range(len(sources)))
    assert "bedroom" not in everything_shown_by(server).removeprefix(server.log())


def test_guesses_of_a_password_are_slowed_and_other_viewers_are_not(serve_config, clip_file):
    server = serve_config(
        f"{DOOR}[viewer guard]\npassword=right\n[viewer owner]\npassword=other\n", login="guard:right"
    )
    server.wait_for(0, online=True)
    assert [server.get("/status.json", login=f"guard:{guess}").status for guess in range(5)] == [401] * 5
    start = time.monotonic()
    with ThreadPoolExecutor(10) as pool:
        guesses = [pool.submit(server.get, "/status.json", login=f"guard:{guess}") for guess in range(10)]
        time.sleep(0.3)
        assert (
            server.get("/status.json").status == server.get("/status.json", login="owner:other").status == 200
        )
        assert not all(guess.done() for guess in guesses)
    assert {guess.result().status for guess in guesses} == {401, 429}
    assert time.monotonic() - start >= 4
