"""The camera server with cameras on its command line: files and mock cameras on 127.0.0.1."""

import http.client
import itertools
import json
import os
import signal
import socket

import numpy as np
import pytest
from footage import FRAME_RATE, FRAMES, clip, number_of_denoised, to_jpeg, write_clip
from host import wait_until
from served import is_moving, parts_of, refusal


def test_files_are_denoised_scaled_paced_and_looped(tmp_path, serve):
    names = ['a "b" ! c.mjpeg', "clip.avi", "clip.mov", "clip.mkv"]
    server = serve(*(word for name in names for word in (name, write_clip(tmp_path / name))))
    assert server.url.startswith("http://127.0.0.1:")
    for index in range(len(names)):
        assert is_moving(server.watch(index, FRAMES + 2))
        assert number_of_denoised(server.get(f"/cameras/{index}.jpg").read()) in range(FRAMES)
        wait_until(lambda index=index: 0.3 < server.status(index)["fps"] / FRAME_RATE < 1.2)
    assert server.get("/cameras/4.jpg").status == 404
    assert server.get("/status.json", "POST").status == 405


def test_a_file_of_one_frame_is_paced_too(tmp_path, serve):
    server = serve("still", write_clip(tmp_path / "photo.jpg", clip()[:1]))
    assert server.watch(0, 3) == [0, 0, 0]
    assert wait_until(lambda: server.status(0)["fps"]) < 1.2 * FRAME_RATE


def test_a_dead_camera_stalls_no_other_and_is_picked_up_again(tmp_path, serve, camera):
    server = serve("--timeout=1.5", "flaky", camera.url, "steady", write_clip(tmp_path / "clip.mjpeg"))

    def expect_outage():
        wait_until(lambda: server.status(0)["problem"] not in ("", "Connecting"))
        assert server.get("/cameras/0.mjpeg").status == 503
        assert server.status(0)["fps"] == 0
        assert is_moving(server.watch(1, 8))

    expect_outage()  # refused
    camera.switch_on()
    assert is_moving(server.watch(0, 8))

    with server.get("/cameras/0.mjpeg") as stream:
        first = next(parts := parts_of(stream))
        camera.switch_off()
        assert all([first, *parts]), "a viewer's stream ends with its camera"
    expect_outage()  # closed
    camera.switch_on()
    assert is_moving(server.watch(0, 8))

    camera.silent = True
    assert is_moving(server.watch(1, 8))
    server.wait_for(0, online=False, problem="The camera is silent.")
    camera.silent = False
    assert is_moving(server.watch(0, 8))


def test_a_slow_viewer_skips_frames_and_stalls_nobody(tmp_path, serve, cleanup):
    # Blocks of noise survive the filters, so that frames are large and fill the socket's buffers soon.
    blocks = np.random.default_rng(3).integers(0, 256, (FRAMES, 48, 64, 3), np.uint8)
    frames = [to_jpeg(picture.repeat(4, 0).repeat(4, 1)) for picture in blocks]
    server = serve("--size=256", "--quality=100", "noise", write_clip(tmp_path / "noise.mjpeg", frames))
    server.wait_for(0, online=True)
    slow = cleanup(socket.socket())
    slow.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    slow.settimeout(30)
    slow.connect(("127.0.0.1", server.port))
    slow.sendall(b"GET /cameras/0.mjpeg HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n")

    missed = 60
    with server.get("/cameras/0.mjpeg") as stream:
        assert len(list(itertools.islice(parts_of(stream), missed))) == missed

    # Had the missed frames been queued, the slow viewer would get them before the camera made new ones.
    response = cleanup(http.client.HTTPResponse(slow))
    response.begin()
    before = server.status(0)["frames"]
    assert len(list(itertools.islice(parts_of(response), missed // 2))) == missed // 2
    assert server.status(0)["frames"] - before >= missed // 6


def test_a_hostile_name_stays_text_and_a_password_secret(serve, camera):
    name = '</script><img src=x onerror="alert(1)">\\ \n\t\u00e9'
    server = serve(name, camera.url.replace("//", "//me:secret@"), b"bad \xff", "missing.mjpeg")
    wait_until(lambda: all(server.status(index)["problem"] != "Connecting" for index in (0, 1)))
    status = server.get("/status.json")
    assert status.headers["Content-Type"] == "application/json"
    assert status.headers["X-Content-Type-Options"] == "nosniff"
    text = status.read().decode()
    assert [entry["name"] for entry in json.loads(text)] == [name, "bad \ufffd"]
    assert "secret" not in text + server.log()
    page = server.get("/").read().decode()
    assert "textContent = camera.name" in page
    assert not any(risk in page for risk in ("onerror", "innerHTML", "insertAdjacentHTML", "document.write"))


def test_names_may_repeat_and_hold_anything(serve, clip_file):
    names = ['a "b" \\ \n/../%41?#.jpg', "twin", "twin"]
    server = serve(*(word for name in names for word in (name, clip_file)))
    for index in range(len(names)):
        server.wait_for(index, online=True, name=names[index])
        assert number_of_denoised(server.get(f"/{server.status(index)['path']}.jpg").read()) in range(FRAMES)
    assert {name: server.metric("camera_up", name) for name in [*names, "twin (2)"]} == {
        names[0]: 1,
        "twin": 1,
        "twin (2)": 1,
    }


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_it_stops_within_two_seconds_whatever_its_peers_do(serve, camera, cleanup, clip_file, stop):
    camera.silent = True
    mute = cleanup(socket.create_server(("127.0.0.1", 0)))
    mute_at = f"127.0.0.1:{mute.getsockname()[1]}"
    sources = [clip_file, camera.switch_on().url, f"http://{mute_at}/", f"rtsp://{mute_at}/"]
    server = serve("--timeout=60", *(word for source in sources for word in ("camera", source)))
    server.wait_for(0, online=True)
    cleanup(server.get("/cameras/0.mjpeg"))
    cleanup(server.connect()).sendall(b"GET / HT")
    server.process.send_signal(stop)
    assert server.process.wait(2) == 0
    assert server.log() == ""


def test_it_stops_within_two_seconds_although_a_source_hangs_in_the_kernel(serve, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    server = serve("pipe", tmp_path / "pipe")
    assert server.status(0)["problem"] == "Connecting"
    server.process.terminate()
    assert server.process.wait(2) == 0


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "a name and a source"),
        (["alone"], "a name and a source"),
        (["--size=0", "name", "clip.mjpeg"], "--size"),
        (["--address=nowhere", "name", "clip.mjpeg"], "not an IP address"),
        (["--password=secret", "name", "clip.mjpeg"], "--password"),
        (["name", "htp://me:secret@127.0.0.1/"], "http, https, rtsp or rtsps"),
        (["name", "http://me:secret/@127.0.0.1/"], "%2F"),
        (["http://me:secret@127.0.0.1/a", "http://me:secret@127.0.0.1/b"], "Give a name"),
    ],
)
def test_bad_arguments_are_named(arguments, cause):
    message = refusal(*arguments)
    assert cause in message
    assert "secret" not in message


def test_a_port_that_is_taken_is_named(cleanup):
    taken = cleanup(socket.create_server(("127.0.0.1", 0)))
    assert "in use" in refusal(f"--port={taken.getsockname()[1]}", "name", "clip.mjpeg")
