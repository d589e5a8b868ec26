"""Runs the camera server on 127.0.0.1, with files and mock cameras as its sources."""

import http.client
import itertools
import json
import socket
import subprocess
import time
from contextlib import ExitStack, closing

import numpy as np
import pytest
from footage import FRAME_RATE, FRAMES, WIDTH, HttpCamera, clip, number_of_denoised, to_jpeg, write_clip
from host import DIRECT, built, require_elements, wait_until


class Server:
    def __init__(self, arguments):
        command = [built("examples/camera-server"), "--port=0", f"--size={WIDTH // 2}", *arguments]
        self.process = subprocess.Popen(command, env=DIRECT, stdout=subprocess.PIPE, text=True)
        self.url = self.process.stdout.readline().split()[-1]
        self.port = int(self.url.rstrip("/").rpartition(":")[2])

    def get(self, path, method="GET"):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=30)
        connection.request(method, path, headers={"Connection": "close"})
        return connection.getresponse()

    def status(self, index):
        return json.load(self.get("/status.json"))[index]

    def wait_for(self, index, **wanted):
        wait_until(lambda: wanted.items() <= self.status(index).items())

    def watch(self, index, count):
        """The numbers of the next frames of a camera."""
        self.wait_for(index, online=True)
        with self.get(f"/cameras/{index}.mjpeg") as stream:
            assert stream.headers["Content-Type"] == "multipart/x-mixed-replace; boundary=frame"
            numbers = [number_of_denoised(jpeg) for jpeg in itertools.islice(parts_of(stream), count)]
        assert len(numbers) == count
        return numbers

    def close(self):
        self.process.terminate()
        try:
            assert self.process.wait(30) == 0
        finally:
            self.process.kill()


def parts_of(stream):
    while boundary := stream.readline():
        assert boundary == b"--frame\r\n"
        headers = http.client.parse_headers(stream)
        assert headers["Content-Type"] == "image/jpeg"
        yield stream.read(int(headers["Content-Length"]))
        assert stream.readline() == b"\r\n"


def is_moving(numbers):
    """A busy machine may skip frames, but most follow one another."""
    return np.median(np.diff(numbers) % FRAMES) in (1, 2, 3)


@pytest.fixture
def cleanup():
    with ExitStack() as stack:
        yield lambda thing: stack.enter_context(closing(thing))


@pytest.fixture
def serve(cleanup):
    return lambda *arguments: cleanup(Server(arguments))


@pytest.fixture
def camera(cleanup):
    require_elements("souphttpsrc")
    return cleanup(HttpCamera())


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
        camera.switch_off()
        assert list(parts_of(stream)), "a viewer's stream ends with its camera"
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
    assert "secret" not in text
    page = server.get("/").read().decode()
    assert "textContent = camera.name" in page
    assert not any(risk in page for risk in ("onerror", "innerHTML", "insertAdjacentHTML", "document.write"))


def test_it_stops_promptly_with_a_silent_camera_and_a_viewer(tmp_path, serve, camera):
    camera.silent = True
    server = serve(
        "--timeout=60", "silent", camera.switch_on().url, "file", write_clip(tmp_path / "clip.mjpeg")
    )
    server.wait_for(1, online=True)
    with server.get("/cameras/1.mjpeg"):
        start = time.monotonic()
        server.close()
    assert time.monotonic() - start < 10


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["alone"], "a name and a source"),
        (["--size=0", "name", "clip.mjpeg"], "--size"),
        (["--address=nowhere", "name", "clip.mjpeg"], "not an IP address"),
    ],
)
def test_bad_arguments_are_named(arguments, cause):
    command = [built("examples/camera-server"), *arguments]
    result = subprocess.run(command, capture_output=True, text=True, timeout=30, check=False)
    assert result.returncode == 1
    assert cause in result.stderr
