"""The camera server's motion events, and its snapshots at other sizes."""

import itertools
import json
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from footage import HEIGHT, WIDTH, HttpCamera, scene, to_jpeg, to_pixels, walk, write_clip
from mock_cameras import groups
from PIL import Image
from served import refusal, run


def events_of(stream):
    return (json.loads(line[5:]) for line in stream if line.startswith(b"data:"))


def test_motion_is_reported_as_it_starts_and_ends(serve_config, cleanup):
    frames = [walk()[0]] * len(walk())
    camera = cleanup(HttpCamera(frames[number % len(frames)] for number in itertools.count())).switch_on()
    name = 'Door "1" \\'
    server = serve_config(f"[camera {name}]\nsource={camera.url}\nmotion=true\nmotion-hold=0.3\n")
    server.wait_for(0, online=True, motion=False)
    with server.get("/events") as stream:
        assert stream.headers["Content-Type"] == "text/event-stream"
        events = events_of(stream)
        frames[:] = walk()
        start = next(events)
        assert start == {"camera": name, "active": True, "time": pytest.approx(time.time(), abs=10)}
        assert server.status(0)["motion"] and server.metric("camera_motion", name) == 1
        with server.get("/events") as late:
            assert next(events_of(late)) == start
        frames[:] = [frames[0]] * len(frames)
        assert not next(events)["active"]
        assert not server.status(0)["motion"] and server.metric("camera_motion_events_total", name) == 1
        frames[:] = walk()
        assert next(events)["active"]
        camera.switch_off()
        assert not next(events)["active"]


def test_what_is_masked_ignored_or_cut_off_is_no_motion(serve_config, tmp_path):
    write_clip(tmp_path / "walk.mjpeg", walk() * 5)
    keys = {
        "open": "masks=0,0.6,1,0.4",
        "masked": "masks=0,0,1,0.5",
        "ignored": "motion-ignore=0,0, 1,0, 1,0.5, 0,0.5",
        "cut": f"crop-top={HEIGHT // 2}",
        "large": "motion-min-size=0.1",
        "off": "motion=off",
    }
    server = serve_config(
        "[defaults]\nmotion=on\n" + groups(**{name: f"walk.mjpeg\n{key}" for name, key in keys.items()})
    )
    for index in range(len(keys)):
        server.wait_for(index, online=True)
    server.frames(0, 30)
    assert [name for name in keys if server.metric("camera_motion_events_total", name)] == ["open"]


def test_events_need_the_login_and_end_with_it(serve_config, config, clip_file):
    door = groups(Door="clip.mjpeg")
    server = serve_config(f"{door}[viewer me]\npassword=old", login="me:old")
    assert server.get("/events", login="").status == 401
    with server.get("/events") as stream:
        config.write_text(f"{door}[viewer me]\npassword=new")
        server.reload()
        assert stream.read() == b":\n\n"


def test_snapshots_at_any_size_are_masked_cropped_and_turned(serve_config, tmp_path):
    write_clip(tmp_path / "still.mjpeg", [to_jpeg(scene(9))])
    server = serve_config(groups(Door="still.mjpeg\nmasks=0,0,1,0,0,1\ncrop-left=32\nturn=90\nquality=95"))
    assert server.picture(0).shape[:2] == (80, 80)
    whole = scene(9)
    whole[np.add.outer(np.arange(HEIGHT) / HEIGHT, np.arange(WIDTH) / WIDTH) < 1] = 0
    expected = Image.fromarray(np.rot90(whole[:, 32:], -1))
    sizes = {"full": 128, "FULL": 128, "9999": 128, "32": 32, "100x64": 64}
    with ThreadPoolExecutor(5) as pool:
        files = list(
            pool.map(lambda size: server.get(f"/cameras/by-name/Door.jpg?size={size}").read(), sizes)
        )
    for side, file in zip(sizes.values(), files, strict=True):
        wanted = np.array(expected.resize((side, side), Image.BOX), int)
        assert np.abs(to_pixels(file) - wanted).mean() < 5, side
    for path in ("0.jpg?size=0", "0.jpg?size=", "0.jpg?size=big", "0.jpg?size=1x2x3", "0.mjpeg?size=full"):
        assert server.get(f"/cameras/{path}").status == 400, path


def test_head_has_the_headers_of_get_and_no_body(serve, clip_file):
    server = serve("Door", clip_file, "Away", "missing")
    server.wait_for(0, online=True)
    for path in ("/", "/healthz", "/cameras/0.jpg", "/cameras/0.mjpeg", "/cameras/1.jpg", "/events", "/none"):
        with server.get(path) as whole, server.connect() as link:
            link.sendall(f"HEAD {path} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n".encode())
            head, body = link.makefile("rb").read().decode().split("\r\n\r\n")
            assert (int(head.split()[1]), body) == (whole.status, "")
            assert f"Content-Type: {whole.headers['Content-Type']}" in head


def test_version():
    assert run("--version").stdout.startswith("camera-server 2.")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("masks=0,0,1,0,1", "Mask 1 is not x,y,width,height, nor"),
        ("masks=0,0,1,1; 0,0,2,0,0,1", "Mask 2 is not in fractions"),
        ("masks=0,0,0.5,0.5,1,1", "Mask 1 hides nothing"),
        ("motion-ignore=0,0,640,480", "Region 1 is not inside the picture"),
        ("motion-sensitivity=50", "from 0 to 1"),
    ],
)
def test_mistakes_are_named(config, line, cause):
    config.write_text(groups(Door=f"clip.mjpeg\n{line}"))
    assert cause in refusal(f"--config={config}", "--check")
