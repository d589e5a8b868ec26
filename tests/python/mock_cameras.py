"""Network cameras on 127.0.0.1: gst-rtsp-server, and HTTP ones with logins."""

import base64
import hashlib
import select
import socket
import socketserver
import subprocess
import sys
import threading
import time
from contextlib import nullcontext, suppress
from functools import partial
from pathlib import Path
from urllib.parse import quote, urlsplit
from urllib.request import parse_http_list, parse_keqv_list

import pytest
from footage import FRAMES, HttpCamera, clip
from host import require_elements

USER, PASSWORD = "me", "se:cr@t/ #1%\\n"


def with_login(url, password=PASSWORD):
    return url.replace("//", f"//{USER}:{quote(password, safe='')}@", 1)


def groups(**cameras):
    return "".join(f"[camera {name}]\nsource={keys}\n" for name, keys in cameras.items())


def md5(*parts):
    return hashlib.md5(":".join(parts).encode()).hexdigest()


def send(request, status, body=b"", **headers):
    request.send_response(status)
    for name, value in {"Content-Length": len(body), **headers}.items():
        request.send_header(name.replace("_", "-"), value)
    request.end_headers()
    with suppress(OSError):
        request.wfile.write(body)


class GuardedCamera(HttpCamera):
    """It wants a Basic or a Digest login, and also has /snapshot."""

    def __init__(self, scheme, **options):
        super().__init__(**options)
        self.scheme, self.snapshot_times = scheme, []
        self.snapshot_url = self.url.replace("/video", "/snapshot")

    def admits(self, request):
        scheme, _, proof = request.headers.get("Authorization", "").partition(" ")
        if scheme != self.scheme:
            return False
        if scheme == "Basic":
            return base64.b64decode(proof).decode() == f"{USER}:{PASSWORD}"
        given = parse_keqv_list(parse_http_list(proof))
        secret, target = md5(USER, "camera", PASSWORD), md5("GET", request.path)
        return given["response"] == md5(secret, "once", given["nc"], given["cnonce"], "auth", target)

    def answer(self, request):
        if not self.admits(request):
            send(request, 401, WWW_Authenticate=f'{self.scheme} realm="camera", nonce="once", qop="auth"')
        elif request.path.startswith("/snapshot"):
            self.snapshot_times.append(time.monotonic())
            send(request, 200, self.frames[len(self.snapshot_times) % FRAMES], Content_Type="text/plain")
        else:
            super().answer(request)


def answering(function):
    camera = HttpCamera()
    camera.answer = function
    return camera.switch_on()


class RtspCamera:
    def __init__(self, folder, login="none", certificate=None, frames=None):
        require_elements("rtspsrc", "audiotestsrc")
        probe = [sys.executable, "-c", "import gi; gi.require_version('GstRtspServer', '1.0')"]
        if subprocess.run(probe, capture_output=True, check=False).returncode != 0:
            pytest.skip("this Python has no gst-rtsp-server")
        for number, frame in enumerate(frames or clip()):
            (folder / f"{number}.jpg").write_bytes(frame)
        tls = [certificate.file, certificate.key] if certificate else []
        command = [Path(__file__).with_name("rtsp_camera.py"), folder / "%d.jpg", login, USER, PASSWORD, *tls]
        self.process = subprocess.Popen([sys.executable, *command], stdout=subprocess.PIPE, text=True)
        self.url = f"{'rtsps' if tls else 'rtsp'}://127.0.0.1:{int(self.process.stdout.readline())}/video"

    def close(self):
        self.process.kill()
        self.process.wait()


class Front:
    """Stands before an RTSP camera, with Python's TLS, which resumes sessions, or to change what it says."""

    def __init__(self, camera, certificate=None, change=bytes):
        secure = partial(certificate.server.wrap_socket, server_side=True) if certificate else nullcontext

        class Handler(socketserver.BaseRequestHandler):
            def handle(self):
                with (
                    suppress(OSError),
                    secure(self.request) as outer,
                    socket.create_connection(("127.0.0.1", urlsplit(camera.url).port)) as inner,
                ):
                    while True:
                        for source in select.select([outer, inner], [], [])[0]:
                            if not (data := source.recv(1 << 16)):
                                return
                            (inner if source is outer else outer).sendall(change(data))

        self.server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler)
        self.server.daemon_threads = True
        self.url = f"{'rtsps' if certificate else 'rtsp'}://127.0.0.1:{self.server.server_address[1]}/video"
        threading.Thread(target=self.server.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self.server.shutdown()
        self.server.server_close()


def everything_shown_by(server):
    paths = ["/", "/status.json", "/metrics", "/healthz"]
    paths += [f"/cameras/{index}.jpg" for index in range(len(server.statuses()))]
    return server.log() + "".join(server.get(path).read().decode(errors="replace") for path in paths)
