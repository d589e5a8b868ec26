"""The camera server's RTSP output, as players and rude clients see it."""

import base64
import re
import shutil
import socket
import subprocess
import time
from contextlib import suppress

import numpy as np
import pytest
from host import DIRECT, require_elements, wait_until, without_plugins
from launch import read_raw
from PIL import Image
from served import is_masked, is_moving, refusal
from video_cameras import HEIGHT, WIDTH, encode, number_of, scenes

DOOR = "[camera Front door]\nsource=clip.mkv\ndenoise=off\n"
LOGIN = "[viewer me]\npassword=se:cret\n"


@pytest.fixture
def broadcast(serve_config, tmp_path):
    """Starts a server whose first camera runs."""
    require_elements("rtspsrc")
    encode(scenes(), "h264", "matroskamux", tmp_path / "clip.mkv")

    def start(text=DOOR, *arguments, **options):
        server = serve_config(text, "--rtsp-port=0", f"--size={WIDTH}", *arguments, **options)
        server.wait_for(0, online=True)
        return server

    return start


class Player:
    def __init__(self, server, path="Front%20door", login=None):
        self.url, self.login, self.session = server.rtsp + path, login, ""
        self.socket = socket.create_connection(("127.0.0.1", server.rtsp_port), timeout=30)
        self.file = self.socket.makefile("rb")

    def ask(self, method, suffix="", headers=""):
        """The status. `answer` has the rest."""
        if self.login:
            headers += f"Authorization: Basic {base64.b64encode(self.login.encode()).decode()}\r\n"
        self.socket.sendall(
            f"{method} {self.url}{suffix} RTSP/1.0\r\nCSeq: 1\r\n{self.session}{headers}\r\n".encode()
        )
        while self.file.peek(1)[:1] == b"$":
            self.packet()
        self.answer = b"".join(iter(lambda: self.file.readline() or b"\r\n", b"\r\n")).decode()
        if length := re.search(r"Content-Length: (\d+)", self.answer):
            self.answer += self.file.read(int(length[1])).decode()
        if session := re.search(r"Session: [^;\r]+", self.answer):
            self.session = session[0] + "\r\n"
        return int(self.answer.split()[1])

    def set_up(self, transport="RTP/AVP/TCP;unicast;interleaved=0-1"):
        return self.ask("SETUP", "/stream=0", f"Transport: {transport}\r\n")

    def play(self):
        assert (self.ask("DESCRIBE"), self.set_up(), self.ask("PLAY")) == (200, 200, 200), self.answer
        return self

    def packet(self):
        head = self.file.read(4)
        return head and self.file.read(int.from_bytes(head[2:], "big"))

    def count_frames(self, count):
        deadline = time.monotonic() + 60
        while count > 0:
            assert time.monotonic() < deadline, "only RTCP comes"
            if (packet := self.packet())[1] == 0x80 | 96:
                count, self.source = count - 1, packet[8:12]
        return True

    def is_cut_off(self):
        deadline = time.monotonic() + 10
        with suppress(ConnectionError):
            while self.file.read1(65536):
                assert time.monotonic() < deadline
        return True

    def close(self):
        self.file.close()
        self.socket.close()


def through_ffmpeg(url, folder, count):
    if not shutil.which("ffmpeg"):
        pytest.skip("ffmpeg is not on PATH")
    command = f"ffmpeg -v warning -y -i {url} -frames {count} -fps_mode passthrough %02d.png"
    subprocess.run(command.split(), cwd=folder, env=DIRECT, timeout=60, check=True)
    return [np.array(Image.open(file).convert("RGB")) for file in sorted(folder.glob("*.png"))]


def through_rtspsrc(url, folder, count):
    """The pictures count, and not how the player ends. videoconvert's direct way to RGB is inexact."""
    for file in folder.glob("*.rgb"):
        file.unlink()
    line = (
        f"gst-launch-1.0 rtspsrc location={url} latency=100 tls-validation-flags=0 ! rtph264depay ! h264parse"
        " ! decodebin ! videoconvert ! video/x-raw,format=AYUV64 ! videoconvert ! video/x-raw,format=RGB"
        f" ! identity eos-after={count + 1} ! multifilesink location=%02d.rgb"
    )
    result = subprocess.run(line.split(), cwd=folder, capture_output=True, timeout=120, check=False)
    files = sorted(folder.glob("*.rgb"))
    assert len(files) == count, result
    return [read_raw(file, "RGB", WIDTH, HEIGHT) for file in files]


@pytest.mark.parametrize("play", [through_ffmpeg, through_rtspsrc])
@pytest.mark.parametrize("secure", [False, True])
def test_players_get_the_masked_picture_with_a_login(broadcast, certificates, tmp_path, play, secure):
    own = certificates[0]
    server = broadcast(
        f"[server]\n{own.keys if secure else ''}{LOGIN}{DOOR}"
        "[camera Masked]\nsource=clip.mkv\nmasks=0,0,0.5,0,0.5,1,0,1",
        login="me:se:cret",
        tls=own.client if secure else None,
    )
    assert server.rtsp.startswith("rtsps" if secure else "rtsp:")
    url = server.rtsp.replace("//", "//me:se%3Acret@")
    assert is_moving([number_of(picture) for picture in play(url + "Front%20door", tmp_path, 10)])
    server.wait_for(1, online=True)
    pictures = play(url + "Masked", tmp_path, 10)
    assert len(pictures) == 10 and all(is_masked(picture) and picture.max() > 150 for picture in pictures)


def test_openh264_stands_in_for_x264(broadcast, tmp_path):
    require_elements("openh264enc")
    server = broadcast(wrapper=without_plugins(tmp_path, "x264", "nvcodec"))
    pictures = through_ffmpeg(server.rtsp + "Front%20door", tmp_path, 10)
    assert is_moving([number_of(picture) for picture in pictures])


def test_a_missing_encoder_is_named_by_its_package(broadcast, cleanup, clip_file, tmp_path):
    hidden = without_plugins(tmp_path, "x264", "openh264", "nvcodec")
    server = broadcast(DOOR.replace("mkv", "mjpeg"), wrapper=hidden)
    player = cleanup(Player(server))
    assert player.ask("DESCRIBE") == 503
    assert "gstreamer1.0-plugins-ugly" in player.answer and "gstreamer1.0-plugins-ugly" in server.log()


def test_it_is_off_by_default_and_wants_a_login_beyond_loopback(serve, clip_file):
    server = serve("Door", clip_file)
    server.process.terminate()
    assert server.process.stdout.read() == ""
    assert "viewers need a login" in refusal("--address=0.0.0.0", "--rtsp-port=0", "Door", clip_file)
    assert "rtsp-port: Give another" in refusal("--port=8554", "--rtsp-port=8554", "Door", clip_file)


def test_no_request_passes_without_the_login(broadcast, cleanup):
    server = broadcast(LOGIN + DOOR, login="me:se:cret")
    admitted = cleanup(Player(server, login="me:se:cret")).play()
    for login in (None, "me:guess"):
        player = cleanup(Player(server, login=login))
        assert [player.ask("OPTIONS"), player.ask("DESCRIBE"), player.set_up(), player.ask("PLAY")] == [
            200,
            401,
            401,
            401,
        ]
        assert 'WWW-Authenticate: Basic realm="Cameras"' in player.answer
        player.session = admitted.session
        assert player.ask("TEARDOWN") == 454
    assert cleanup(Player(server, "Missing")).ask("DESCRIBE") == 401
    assert admitted.count_frames(5)
    assert server.metric("server_refusals_total", "login") == 3

    start = time.monotonic()
    player.session = ""
    assert [player.ask("DESCRIBE") for _ in range(4)] == [401] * 4
    assert time.monotonic() - start > 1.9


def test_what_it_refuses(broadcast, cleanup):
    server = broadcast(DOOR + "[camera Away]\nsource=missing", "--max-viewers=2")
    assert [cleanup(Player(server, path)).ask("DESCRIBE") for path in ("Away", "Missing", "", "%00")] == [
        503,
        404,
        404,
        404,
    ]
    player = cleanup(Player(server))
    assert player.ask("ANNOUNCE") == 405
    assert player.set_up("RTP/AVP;unicast;destination=127.0.0.1;client_port=5000-5001") == 461
    player.play()
    with server.get("/cameras/0.mjpeg"):
        third = cleanup(Player(server))
        assert third.ask("DESCRIBE") == 503 and "2 viewers, which is its limit" in third.answer

    tunnel = cleanup(Player(server))
    tunnel.socket.sendall(b"GET /Front%20door HTTP/1.0\r\nx-sessioncookie: 1\r\n\r\n")
    assert tunnel.is_cut_off()
    assert player.count_frames(5)


def test_idle_and_endless_requests_are_cut_off_and_a_viewer_is_not(broadcast, cleanup):
    server = broadcast(DOOR, "--idle-timeout=2")
    viewer, idle, described = cleanup(Player(server)).play(), cleanup(Player(server)), cleanup(Player(server))
    assert described.ask("DESCRIBE") == 200
    endless = cleanup(Player(server))
    with pytest.raises(ConnectionError):
        endless.socket.sendall(b"OPTIONS * RTSP/1.0\r\n")
        for _ in range(1000):
            endless.socket.sendall(b"User-Agent: more\r\n" * 1000)
            time.sleep(0.01)
    assert idle.is_cut_off() and described.is_cut_off()
    assert viewer.count_frames(90)


def test_a_reload_ends_only_the_streams_that_it_concerns(broadcast, config, cleanup, tmp_path):
    other, guest = "[camera Other]\nsource=clip.mkv\n", "[viewer guest]\npassword=too\n"
    server = broadcast(LOGIN + guest + DOOR + other, login="me:se:cret")
    server.wait_for(1, online=True)
    unmasked, stays = (
        cleanup(Player(server, path, "me:se:cret")).play() for path in ("Front%20door", "Other")
    )
    removed = cleanup(Player(server, "Other", "guest:too")).play()
    config.write_text(f"{LOGIN}{DOOR}masks=0,0,0.5,1\n{other}")
    server.reload()
    assert unmasked.is_cut_off() and removed.is_cut_off() and stays.count_frames(30)
    server.wait_for(0, online=True)
    url = server.rtsp.replace("//", "//me:se%3Acret@") + "Front%20door"
    assert all(map(is_masked, through_rtspsrc(url, tmp_path, 3)))


def test_it_encodes_once_for_all_and_only_while_someone_watches(broadcast, cleanup):
    server = broadcast()
    players = [Player(server, path).play() for path in ("Front%20door", "%46ront%20door")]
    assert all(player.count_frames(3) for player in players)
    assert server.status(0)["viewers"] == 2
    assert players[0].source == players[1].source
    for player in players:
        player.close()
    server.wait_for(0, viewers=0)
    files = server.open_files()
    for _ in range(10):
        player = Player(server).play()
        assert player.count_frames(1)
        player.close()
        server.wait_for(0, viewers=0)
    wait_until(lambda: server.open_files() <= files)


def test_a_viewer_that_stops_reading_delays_no_other(broadcast, cleanup, tmp_path):
    noise = np.random.default_rng(1).integers(0, 256, (12, HEIGHT, WIDTH, 3), np.uint8)
    encode(list(noise), "h264", "matroskamux", tmp_path / "clip.mkv")
    server = broadcast(DOOR + "quality=100")
    stuck = cleanup(Player(server))
    stuck.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    stuck.play()
    assert cleanup(Player(server)).play().count_frames(150)


def test_a_slow_camera_with_an_odd_size_is_repeated(broadcast, cleanup, camera):
    server = broadcast(f"[camera Front door]\nsource={camera.switch_on().url}\nrate=0.02\nsize=101")
    assert cleanup(Player(server)).play().count_frames(3)
    assert server.status(0)["frames"] == 1
