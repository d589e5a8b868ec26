"""The server between other people's cameras and viewers."""

import base64
import json
import subprocess

import numpy as np
import pytest
from footage import FRAMES, WIDTH, clip, number_of_denoised, to_jpeg, write_clip
from host import wait_until
from PIL import Image
from programs import Daemon, free_port, output_of
from served import is_moving

ODD_NAME = '<img src=x onerror="document.title=1"> \\ \n\u00e9'


@pytest.mark.parametrize("secure", [False, True])
def test_ffmpeg_reads_a_stream_with_a_login(serve_config, certificates, clip_file, tmp_path, secure):
    own = certificates[0]
    text = f"[server]\n{own.keys if secure else ''}[viewer me]\npassword=secret"
    server = serve_config(
        text, "Front door", clip_file, login="me:secret", tls=own.client if secure else None
    )
    server.wait_for(0, online=True)
    url = server.url.replace("//", "//me:secret@") + "cameras/by-name/Front%20door.mjpeg"
    output_of("ffmpeg", "-i", url, "-frames:v", 20, "-fps_mode", "passthrough", tmp_path / "%02d.png")
    pictures = [np.array(Image.open(file).convert("RGB")) for file in sorted(tmp_path.glob("*.png"))]
    assert len(pictures) == 20
    assert is_moving([number_of_denoised(to_jpeg(picture)) for picture in pictures])


def test_ffmpeg_as_a_camera(serve, cleanup, tmp_path):
    url = f"http://127.0.0.1:{free_port()}/"
    source = ["-re", "-stream_loop", -1, "-i", write_clip(tmp_path / "clip.avi")]
    cleanup(Daemon("ffmpeg", *source, "-codec", "copy", "-f", "mpjpeg", "-listen", 1, url))
    assert is_moving(serve("ffmpeg", url).watch(0, FRAMES))


@pytest.mark.parametrize("method", ["basic", "digest"])
def test_snapshots_from_lighttpd(serve, cleanup, tmp_path, method):
    port = free_port()
    (tmp_path / "now.jpg").write_bytes(clip()[5])
    (tmp_path / "users").write_text("me:secret\n")
    (tmp_path / "lighttpd.conf").write_text(f"""
        server.modules = ("mod_auth", "mod_authn_file")
        server.bind = "127.0.0.1"
        server.port = {port}
        server.document-root = "{tmp_path}"
        server.max-keep-alive-requests = 4
        auth.backend = "plain"
        auth.backend.plain.userfile = "{tmp_path}/users"
        auth.require = ("/" => ("method" => "{method}", "realm" => "camera", "require" => "valid-user"))
    """)
    cleanup(Daemon("lighttpd", "-D", "-f", tmp_path / "lighttpd.conf", port=port))
    url = f"http://me:secret@127.0.0.1:{port}/now.jpg"
    server = serve("--rate=20", "right", url, "wrong", url.replace("secret", "guess"))
    assert server.watch(0, 20) == [5] * 20
    assert server.metric("camera_reconnections_total", "right") == 0
    assert server.problem(1) == "The camera wants another login."


def test_promtool_accepts_the_metrics(serve, camera):
    server = serve(ODD_NAME, camera.switch_on().url, "twin", "missing", "twin", "missing")
    server.wait_for(0, online=True)
    metrics = server.get("/metrics").read().decode()
    assert "_bucket{" in metrics
    assert output_of("promtool", "check", "metrics", input=metrics) == ""


class Browser:
    """Chromium, driven through its DevTools pipe. It resolves no name but foreign.example, to 127.0.0.1."""

    def __init__(self, folder):
        options = "--headless --no-sandbox --disable-gpu --disable-background-networking --no-proxy-server"
        rules = "--host-resolver-rules=MAP foreign.example 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        command = [
            "chromium",
            *options.split(),
            rules,
            f"--user-data-dir={folder}",
            "--remote-debugging-pipe",
        ]
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 >/dev/null 2>&1', "sh", *command],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self.session = {}
        tab = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", **tab, flatten=True)

    def call(self, method, **parameters):
        request = {"id": 1, "method": method, "params": parameters, **self.session}
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        self.process.stdin.flush()
        while True:
            letters = iter(lambda: self.process.stdout.read(1) or b"\0", b"\0")
            if "id" in (message := json.loads(b"".join(letters))):
                return message["result"]

    def evaluate(self, script):
        return self.call("Runtime.evaluate", expression=script, returnByValue=True)["result"].get("value")

    def picture_of(self, selector):
        """A canvas or an image as JPEG, once it has the served size."""
        url = self.evaluate(f"""{{
            const shown = document.querySelector('{selector}'), copy = document.createElement("canvas");
            Object.assign(copy, {{ width: shown.width, height: shown.height }});
            copy.getContext("2d").drawImage(shown, 0, 0);
            shown.width == {WIDTH // 2} && copy.toDataURL("image/jpeg", 0.98);
        }}""")
        return url and base64.b64decode(url.partition(",")[2])

    def sees_frames_in(self, selector):
        wait_until(lambda: self.picture_of(selector))
        numbers = set()
        return wait_until(
            lambda: numbers.add(number_of_denoised(self.picture_of(selector))) or len(numbers) > 3
        )

    def close(self):
        self.process.terminate()
        self.process.wait()


def test_a_browser_shows_the_page_and_a_stream(serve_config, config, cleanup, clip_file, tmp_path):
    login, door = "[viewer me]\npassword=secret\n", "[camera Door]\nsource=clip.mjpeg\n"
    server = serve_config(login + "[camera Away]\nsource=missing\n" + door, ODD_NAME, clip_file)
    browser = cleanup(Browser(tmp_path / "profile"))
    names = "[...document.querySelectorAll('figure a')].map((link) => link.textContent)"

    browser.call("Page.navigate", url=server.url.replace("//", "//me:secret@"))
    wait_until(lambda: browser.evaluate(names) == [ODD_NAME, "Away", "Door"])
    assert browser.sees_frames_in("figure:nth-child(1) canvas")
    assert browser.evaluate("[document.title, document.images.length]") == ["Cameras", 0]
    assert browser.evaluate("document.querySelector('.offline a').textContent") == "Away"

    config.write_text(login + door)
    server.reload()
    wait_until(lambda: browser.evaluate(names) == [ODD_NAME, "Door"])
    assert browser.sees_frames_in("figure:nth-child(2) canvas")

    browser.call("Page.navigate", url=browser.evaluate("document.querySelector('figure a').href"))
    assert browser.sees_frames_in("img")

    browser.call("Page.navigate", url=server.url.replace("127.0.0.1", "foreign.example"))
    wait_until(lambda: "does not name this server" in (browser.evaluate("document.body.textContent") or ""))
