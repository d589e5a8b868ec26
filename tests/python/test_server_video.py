"""The camera server with H.264 and H.265, from cameras and from files."""

import random
import shutil
import struct
import subprocess
import time

import numpy as np
import pytest
from footage import FRAMES, to_pixels
from host import has_element, on_gpu, require_elements, wait_until, without_plugins
from launch import launch
from mock_cameras import groups
from served import is_masked, is_moving
from video_cameras import ENCODERS, HEIGHT, WIDTH, Footage, VideoCamera, encode, number_of, scenes

BOTH = pytest.mark.parametrize("codec", list(ENCODERS))
PLAIN = "[defaults]\ndenoise=off\nquality=95\n"
FULL_SIZE = f"--size={WIDTH}"
NO_CUTS = ENCODERS["h264"] + " option-string=scenecut=0"


def numbers(server, index, count=8):
    return [number_of(jpeg) for jpeg in server.frames(index, count)]


@BOTH
def test_a_camera_is_served_in_its_colours_from_its_first_key_frame(serve_config, cleanup, codec):
    kinds = {"hd": "bt709", "sd": "bt601", "full": "1:3:5:1"}
    cameras = {
        name: cleanup(VideoCamera(Footage.of(scenes(), codec, colorimetry=colorimetry), first=5)).url
        for name, colorimetry in kinds.items()
    }
    server = serve_config(groups(**cameras), FULL_SIZE)
    for index, name in enumerate(kinds):
        assert is_moving(numbers(server, index)), name
        assert server.metric("camera_latency_seconds_count", name) >= 8
        assert server.metric("camera_reconnections_total", name) == 0
    assert server.status(0)["codec"] == f"H.{codec[1:]}"


@BOTH
def test_nvdec_frames_never_touch_the_host(serve_config, cleanup, codec):
    if not on_gpu() or not has_element(f"nv{codec}dec"):
        pytest.skip("needs NVDEC")
    camera = cleanup(VideoCamera(Footage.of(scenes(), codec)))
    server = serve_config(groups(plain=camera.url, masked=f"{camera.url}\nmasks=0,0,0.5,1\nmotion=on"))
    assert is_moving(numbers(server, 0, 20)) and is_masked(server.picture(1))
    assert is_masked(to_pixels(server.get("/cameras/1.jpg?size=full").read()))
    assert [status["decoder"] for status in server.statuses()] == [f"nv{codec}dec"] * 2
    assert [server.metric("camera_transfers_total", name) for name in ("plain", "masked")] == [0, 0]


@BOTH
def test_files_loop_at_their_rate(serve_config, tmp_path, codec):
    sound = (
        "queue ! mux. audiotestsrc num-buffers=17 ! audio/x-raw,format=S16LE ! queue ! matroskamux name=mux"
    )
    packings = {
        "mp4": "mp4mux",
        "MKV": sound,
        "ts": "mpegtsmux",
        codec: f"video/x-{codec},stream-format=byte-stream",
    }
    require_elements("mpegtsmux", "audiotestsrc")
    reordering = ENCODERS[codec].replace("tune=zerolatency", "")
    for suffix, packing in packings.items():
        encode(scenes(), codec, packing, tmp_path / f"clip.{suffix}", encoder=reordering)
    server = serve_config(PLAIN + groups(**{suffix: f"clip.{suffix}" for suffix in packings}))
    for index, suffix in enumerate(packings):
        server.wait_for(index, online=True)
        start = time.monotonic()
        seen = numbers(server, index, 2 * FRAMES + 1)
        assert is_moving(seen) and time.monotonic() - start > 0.5, suffix
        assert server.metric("camera_reconnections_total", suffix) == 0, server.log()
        assert server.metric("camera_dropped_frames_total", suffix, "undecodable") == 0


def test_a_new_segment_within_a_file_is_no_loss(serve, tmp_path):
    if not shutil.which("ffmpeg"):
        pytest.skip("ffmpeg is not on PATH")
    command = "ffmpeg -v error -f lavfi -i testsrc2=192x144:d=1 -f lavfi -i sine=d=1 -c:v libx265 clip.mkv"
    subprocess.run(command.split(), cwd=tmp_path, capture_output=True, check=True)
    server = serve("Door", tmp_path / "clip.mkv")
    server.frames(0, 5)
    assert server.metric("camera_dropped_frames_total", "Door", "undecodable") == 0


def test_a_file_is_turned_upright_and_masked_as_it_is_shown(serve_config, tmp_path):
    movie = encode(scenes(), "h264", "qtmux", tmp_path / "clip.mov")
    upright, turned = (struct.pack(">5i", a, b, 0, -b, a) for a, b in ((65536, 0), (0, 65536)))
    before, _, track = movie.read_bytes().rpartition(b"tkhd")
    movie.write_bytes(before + b"tkhd" + track.replace(upright, turned, 1))
    picture = serve_config(groups(turned="clip.mov\nmasks=0,0,0.5,1")).picture(0)
    assert picture.shape[:2] == (80, 64) and is_masked(picture) and picture[:, 40:].max() > 100


def secret_and_cover():
    """A red square in the masked half is covered by a grey one, which then slides into the open half.

    A decoder that has missed the covering moves the red instead.
    """
    texture = np.random.default_rng(1).integers(90, 160, (16, 16, 1), np.uint8).repeat(4, 0).repeat(4, 1)
    pictures = [np.full((HEIGHT, WIDTH, 3), 120, np.uint8) for _ in range(20)]
    for number, picture in enumerate(pictures):
        left = 64 + 8 * max(number - 3, 0)
        picture[96:160, left : left + 64] = texture if number >= 3 else texture + np.array([95, -40, -40])
    return pictures


@BOTH
@pytest.mark.parametrize("loss", ["frame", "tail", "head"])
def test_what_a_mask_hides_does_not_slide_out_after_a_loss(serve_config, cleanup, codec, loss):
    def lose(number, packets):
        if number % 40 != 23:
            return packets
        lost = [None] * len(packets)
        return {"frame": lost, "tail": packets[:1] + lost[1:], "head": lost[1:] + packets[-1:]}[loss]

    footage = Footage.of(secret_and_cover(), codec, keys=20, mtu=100)
    assert len(footage.frames[3]) > 1
    camera = cleanup(VideoCamera(footage, change=lose))
    server = serve_config(PLAIN + groups(Door=f"{camera.url}\nmasks=0,0,0.5,1"), FULL_SIZE)
    pictures = np.array([to_pixels(jpeg) for jpeg in server.frames(0, 30)], int)
    assert (pictures[..., 0] - pictures[..., 1]).max() < 30
    assert pictures[:, :, WIDTH // 2 + 8 :].std() > 1
    assert server.metric("camera_damaged_frames_total", "Door") >= 1
    assert server.metric("camera_reconnections_total", "Door") == 0


def test_a_camera_is_given_time_for_a_rare_key_frame(serve_config, cleanup):
    camera = cleanup(VideoCamera(Footage.of(scenes() * 6, keys=100, encoder=NO_CUTS), first=1))
    server = serve_config(PLAIN + groups(Door=camera.url), "--timeout=1.5")
    start = time.monotonic()
    assert is_moving(numbers(server, 0)) and time.monotonic() - start > 2
    assert server.metric("camera_reconnections_total", "Door") == 0


def test_recovery_points_suffice_without_a_mask(serve_config, cleanup):
    footage = Footage.of(scenes() * 4, encoder=f"{NO_CUTS} intra-refresh=true")
    headers = [packet for packet in footage.frames[0] if packet[12] & 31 in (7, 8)]
    footage.frames = [headers + packets for packets in footage.frames[FRAMES:]]
    camera = cleanup(VideoCamera(footage))
    server = serve_config(groups(open=camera.url, masked=f"{camera.url}\nmasks=0,0,0.5,1"))
    server.frames(0, FRAMES)
    assert not server.status(1)["online"]


@BOTH
def test_rate_thins_the_frames_out(serve_config, cleanup, codec):
    camera = cleanup(VideoCamera(Footage.of(scenes(), codec)))
    server = serve_config(PLAIN + groups(Door=f"{camera.url}\nrate=7.5"))
    assert np.median(np.diff(numbers(server, 0, 7)) % FRAMES) == 4
    assert server.metric("camera_skipped_frames_total", "Door") >= 15


def test_a_camera_that_changes_or_sends_garbage_hurts_no_other(serve_config, cleanup):
    noise = random.Random(1)

    def spoil(number, packets):
        return [
            packet[:14] + noise.randbytes(len(packet)) if number % 7 == 3 else packet for packet in packets
        ]

    def scramble(_, packets):
        return [packet[:12] + noise.randbytes(200) for packet in packets]

    h264, h265 = (Footage.of(scenes(), codec) for codec in ENCODERS)
    steady, changing = cleanup(VideoCamera(h264)), cleanup(VideoCamera(h264))
    bad = {
        f"{change.__name__} {footage.codec}": cleanup(VideoCamera(footage, change=change)).url
        for change in (spoil, scramble)
        for footage in (h264, h265)
    }
    server = serve_config(
        PLAIN + groups(steady=steady.url, changing=f"{changing.url}\nmasks=0,0,0.5,1", **bad)
    )
    assert server.picture(1).shape[:2] == (64, 80)
    changing.footage = Footage.of(scenes(640, 256))
    wait_until(lambda: is_masked(picture := server.picture(1)) and picture.shape[:2] == (32, 80))
    changing.footage = h265
    changing.hang_up()
    server.wait_for(1, codec="H.265", online=True)
    assert is_masked(server.picture(1))
    assert is_moving(numbers(server, 0))
    assert server.metric("camera_reconnections_total", "steady") == 0
    assert server.get("/healthz").status == 200


def test_openh264_stands_in_for_libav(serve_config, cleanup, tmp_path):
    require_elements("openh264dec")
    camera = cleanup(VideoCamera(Footage.of(scenes())))
    encode(scenes(), "h264", "matroskamux", tmp_path / "clip.mkv")
    hidden = without_plugins(tmp_path, "libav", "nvcodec")
    server = serve_config(PLAIN + groups(live=camera.url, file="clip.mkv"), wrapper=hidden)
    assert is_moving(numbers(server, 0)) and is_moving(numbers(server, 1, 2 * FRAMES))
    assert server.status(0)["decoder"] == "openh264dec"


def test_a_missing_decoder_is_named_by_its_package(serve, tmp_path):
    encode(scenes(), "h265", "matroskamux", tmp_path / "clip.mkv")
    server = serve("Door", tmp_path / "clip.mkv", wrapper=without_plugins(tmp_path, "libav", "nvcodec"))
    assert server.problem(0).endswith("H.265 is installed. It needs the package gstreamer1.0-libav.")


def test_a_file_without_video_is_named(serve, tmp_path):
    require_elements("audiotestsrc")
    launch(f"audiotestsrc num-buffers=9 ! matroskamux ! filesink location={tmp_path}/sound.mkv")
    (tmp_path / "text.h264").write_text("no film")
    server = serve("sound", tmp_path / "sound.mkv", "text", tmp_path / "text.h264")
    assert server.problem(0) == server.problem(1) == "The camera's file gives no H.264, H.265 or MJPEG."
