"""Cameras that bend HTTP, and logins that must not lock the server out."""

import base64
import hashlib
import itertools
import re
import socketserver
import threading
import time
from contextlib import suppress
from urllib.request import parse_http_list, parse_keqv_list

import pytest
from footage import FRAME_RATE, FRAMES, clip
from host import require_elements, wait_until
from mock_cameras import (
    PASSWORD,
    USER,
    Front,
    RtspCamera,
    answering,
    everything_shown_by,
    groups,
    send,
    with_login,
)
from served import is_moving

MULTIPART = b"HTTP/1.1 200 OK\r\nContent-Type: multipart/x-mixed-replace; boundary=edge\r\n"
PART = b"--edge\r\nContent-Type: image/jpeg\r\n\r\n"


def chunk(data):
    return b"%x\r\n%s\r\n" % (len(data), data)


# The start of the answer, and what a frame becomes.
DIALECTS = {
    "no first boundary": (
        MULTIPART + b"\r\n",
        lambda f: b"Content-Type: image/jpeg\r\n\r\n" + f + b"\r\n--edge\r\n",
    ),
    "preamble": (MULTIPART + b"\r\nThis is a stream.\r\n", lambda f: PART + f + b"\r\n"),
    "wrong type": (MULTIPART + b"\r\n", lambda f: b"--edge\nContent-Type: text/plain\n\n" + f),
    "no part headers": (MULTIPART + b"\r\n", lambda f: b"--edge\r\n\r\n" + f),
    "short length": (MULTIPART + b"\r\n", lambda f: b"--edge\r\nContent-Length: 100\r\n\r\n" + f),
    "long length": (MULTIPART + b"\r\n", lambda f: b"--edge\r\nContent-Length: 9999999\r\n\r\n" + f),
    "chunks": (MULTIPART + b"Transfer-Encoding: chunked\r\n\r\n", lambda f: chunk(PART) + chunk(f)),
    "bare frames": (b"HTTP/1.0 200 OK\r\nContent-Type: image/jpeg\r\n\r\n", lambda f: f),
    "odd encoding": (MULTIPART + b"Content-Encoding: binary\r\n\r\n", lambda f: PART + f),
    "odd transfer": (MULTIPART + b"Transfer-Encoding: binary\r\n\r\n", lambda f: PART + f),
    "no colon": (MULTIPART + b"Access-Control-Allow-Origin *\r\n\r\n", lambda f: PART + f),
    "negative length": (MULTIPART + b"Content-Length: -1\r\n\r\n", lambda f: PART + f),
    "no blank line": (MULTIPART, lambda f: PART + f),
    "no type": (b"HTTP/1.0 200 OK\n\n", lambda f: f),
}


def streaming(start, wrap):
    def answer(request):
        with suppress(OSError):
            request.wfile.write(start)
            for frame in itertools.cycle(clip()):
                request.wfile.write(wrap(frame))
                time.sleep(1 / FRAME_RATE)

    return answering(answer)


def test_every_dialect_of_mjpeg_plays(serve, cleanup):
    server = serve(*(word for name, it in DIALECTS.items() for word in (name, cleanup(streaming(*it)).url)))
    for index, name in enumerate(DIALECTS):
        assert is_moving(server.watch(index, 5)), name
        assert server.metric("camera_reconnections_total", name) == 0
        assert server.metric("camera_damaged_frames_total", name) == 0


@pytest.mark.parametrize("algorithm", ["MD5", "SHA-256"])
def test_digest_with_nonces_that_serve_once(serve, cleanup, algorithm):
    numbers, nonces, wrong, frames = itertools.count(), set(), [], clip()

    def digest(*parts):
        return hashlib.new(algorithm.replace("-", ""), ":".join(parts).encode()).hexdigest()

    def answer(request):
        if given := parse_keqv_list(parse_http_list(request.headers.get("Authorization", "")[7:])):
            fields = given["nonce"], given["nc"], given["cnonce"], "auth", digest("GET", request.path)
            if given["nonce"] in nonces and given["response"] == digest(
                digest(USER, "camera", PASSWORD), *fields
            ):
                nonces.remove(given["nonce"])
                return send(request, 200, frames[int(given["nonce"]) % FRAMES])
            wrong.append(given)
        nonces.add(nonce := str(next(numbers)))
        challenge = f'Digest realm="camera", nonce="{nonce}", qop="auth", algorithm={algorithm}'
        return send(request, 401, WWW_Authenticate=challenge)

    server = serve("snapshots", with_login(cleanup(answering(answer)).url))
    assert is_moving(server.watch(0, 6))
    assert (wrong, server.metric("camera_reconnections_total", "snapshots")) == ([], 0)


def test_malformed_headers_keep_their_status_and_their_basic_login(serve, cleanup):
    numbers, frames, proof = (
        itertools.count(),
        clip(),
        base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode(),
    )

    def answer(request):
        admitted = request.headers.get("Authorization") == f"Basic {proof}"
        status = b"200 OK" if admitted else b'401 No\r\nWWW-Authenticate: Basic realm="c"'
        with suppress(OSError):
            request.wfile.write(
                b"HTTP/1.0 " + status + b"\r\nno colon\r\n\r\n" + frames[next(numbers) % FRAMES]
            )

    url = cleanup(answering(answer)).url
    server = serve("right", with_login(url), "wrong", with_login(url, "other"))
    assert len(set(server.watch(0, 4))) > 1
    assert server.problem(1) == "The camera wants another login."


def test_only_the_first_picture_of_a_snapshot_is_served(serve, cleanup):
    frames = clip()
    server = serve("twice", cleanup(answering(lambda request: send(request, 200, frames[3] + frames[8]))).url)
    assert server.watch(0, 5) == [3] * 5
    assert server.metric("camera_reconnections_total", "twice") == 0


def test_a_busy_snapshot_camera_ends_no_stream(serve, cleanup):
    numbers, frames = itertools.count(), clip()

    def answer(request):
        number = next(numbers)
        if number % 4 != 3:
            send(request, 200, frames[number % FRAMES])
        elif number % 8 == 3:
            send(request, 503, b"busy")

    server = serve("busy", cleanup(answering(answer)).url)
    assert is_moving(server.watch(0, 12))
    assert server.metric("camera_reconnections_total", "busy") == 0


class RefusingCamera(socketserver.ThreadingTCPServer):
    """It speaks enough of HTTP and of RTSP to refuse every login, and counts those that it gets."""

    daemon_threads = True

    def __init__(self, scheme, challenge):
        self.logins = logins = []

        class Handler(socketserver.StreamRequestHandler):
            def handle(self):
                with suppress(OSError):
                    while head := b"".join(itertools.takewhile(bytes.strip, self.rfile)).decode():
                        logins.extend(re.findall("Authorization: .*", head))
                        number = "".join(re.findall("CSeq: .*\n", head))
                        fields = f"{number}WWW-Authenticate: {challenge}\r\nContent-Length: 0\r\n"
                        self.wfile.write(f"{scheme.upper()}/1.0 401 Unauthorized\r\n{fields}\r\n".encode())

        super().__init__(("127.0.0.1", 0), Handler)
        self.url = with_login(f"{scheme}://127.0.0.1:{self.server_address[1]}/video")
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()


def test_a_refused_login_is_tried_seldom_and_at_a_reload(serve_config, cleanup):
    require_elements("rtspsrc")
    challenges = ['Basic realm="camera"', 'Digest realm="camera", nonce="1"']
    cameras = [cleanup(RefusingCamera(*kind)) for kind in itertools.product(["http", "rtsp"], challenges)]
    server = serve_config(groups(**{f"c{index}": camera.url for index, camera in enumerate(cameras)}))

    def logins():
        return [len(camera.logins) for camera in cameras]

    wait_until(lambda: min(logins()) >= 2)
    time.sleep(3)
    assert logins() == [2] * 4
    assert {server.problem(index) for index in range(4)} == {"The camera wants another login."}
    server.reload()
    wait_until(lambda: logins() == [3] * 4, 10)


def test_a_challenge_that_rtsp_cannot_answer_is_named(serve, cleanup):
    require_elements("rtspsrc")
    challenges = {
        "Digest with SHA-256": 'Digest realm="c", nonce="1", algorithm=SHA-256',
        "Negotiate": "Negotiate",
    }
    server = serve(
        *(word for it in challenges.values() for word in ("c", cleanup(RefusingCamera("rtsp", it)).url))
    )
    for index, scheme in enumerate(challenges):
        assert f"the login scheme {scheme}," in server.problem(index)
    assert "cr@t" not in everything_shown_by(server)


def test_rtsp_needs_no_name_for_payload_type_26(serve, cleanup, tmp_path):
    camera = cleanup(RtspCamera(tmp_path))
    bare = cleanup(Front(camera, change=lambda data: data.replace(b"rtpmap:26", b"ignore:26")))
    assert is_moving(serve("bare", bare.url).watch(0, 5))


def test_the_limit_of_rtp_is_named(serve, cleanup, tmp_path):
    camera = cleanup(RtspCamera(tmp_path, frames=clip(2048, 32)))
    silent = cleanup(Front(camera, change=lambda data: data.replace(b"x-dimensions", b"x-irrelevant")))
    assert "at most 2040 pixels" in serve("--timeout=2", "wide", silent.url).problem(0)
