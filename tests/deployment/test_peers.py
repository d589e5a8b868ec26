"""The server between other people's cameras and viewers."""

import os
import signal
import subprocess

import numpy as np
import pytest
from footage import FRAMES, clip, number_of_denoised, to_jpeg, write_clip
from host import wait_until
from manual import find
from PIL import Image
from programs import Daemon, free_port, output_of
from served import ODD_NAME, is_moving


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


def manual_block(language, word, server):
    """The block of the manual that has this word, for the server's RTSP port."""
    (block,) = find(language, word)
    return block.replace(":8554/", f":{server.rtsp_port}/")


def frames_in(source, folder):
    output_of("ffmpeg", "-y", *source, "-frames:v", 10, "-fps_mode", "passthrough", folder / "%02d.png")
    pictures = [np.array(Image.open(file).convert("RGB")) for file in sorted(folder.glob("*.png"))]
    return [number_of_denoised(to_jpeg(picture)) for picture in pictures]


def test_the_manuals_recorder_survives_a_dropout(serve, camera, tmp_path):
    server = serve("--rtsp-port=0", "--quality=95", "Door", camera.switch_on().url)
    script = manual_block("sh", "segment", server)
    recorder = subprocess.Popen(["sh", "-c", script], cwd=tmp_path, start_new_session=True)
    try:
        for count in (1, 2):
            wait_until(lambda count=count: len(list(tmp_path.glob("*.mkv"))) == count)
            server.frames(0, 30)
            camera.switch_off()
            server.wait_for(0, online=False, viewers=0)
            camera.switch_on()
    finally:
        os.killpg(recorder.pid, signal.SIGTERM)
    assert all(is_moving(frames_in(["-i", file], tmp_path)) for file in sorted(tmp_path.glob("*.mkv"))[:2])


def test_mediamtx_reads_a_camera_as_the_manual_says(serve_config, cleanup, clip_file, tmp_path):
    text = "[viewer guard]\npassword=secret\n[camera Door]\nsource=clip.mjpeg\nquality=95"
    server, port = serve_config(text, "--rtsp-port=0", login="guard:secret"), free_port()
    server.wait_for(0, online=True)
    only_rtsp = "".join(f"{name}: false\n" for name in ("rtmp", "hls", "webrtc", "srt"))
    (tmp_path / "mediamtx.yml").write_text(
        f"{only_rtsp}rtspAddress: 127.0.0.1:{port}\nrtspTransports: [tcp]\n"
        f"pathDefaults:\n  recordPath: {tmp_path}/%path/%s-%f\n"
        + manual_block("yaml", "rtspTransport", server)
    )
    cleanup(Daemon("mediamtx", tmp_path / "mediamtx.yml", port=port))
    wait_until(lambda: list(tmp_path.glob("door/*.mp4")))
    assert is_moving(frames_in(["-rtsp_transport", "tcp", "-i", f"rtsp://127.0.0.1:{port}/door"], tmp_path))
