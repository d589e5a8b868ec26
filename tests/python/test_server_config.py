"""The camera server's configuration file: what it does to pictures, its mistakes, reloads and shares."""

import itertools
import re
import time
from collections import Counter

import numpy as np
import pytest
from footage import (
    FRAMES,
    HEIGHT,
    WIDTH,
    HttpCamera,
    number_of_denoised,
    scene,
    to_jpeg,
    to_pixels,
    write_clip,
)
from host import ROOT, on_gpu, wait_until
from manual import find
from served import Server, is_masked, is_moving, parts_of, refusal, run

DOOR = "[camera Door]\nsource=clip.mjpeg\n"
LEFT_HALF = "masks=0,0,0.5,1\n"


def shares(config, replicas):
    lines = run(f"--config={config}", f"--replicas={replicas}", "--check").stdout.splitlines()
    return {name: int(replica) for replica, name in (line.split("\t") for line in lines)}


def test_size_crop_turn_and_masks(cleanup, config, tmp_path):
    whole = scene(FRAMES - 1).astype(int)
    write_clip(tmp_path / "still.mjpeg", [to_jpeg(whole.astype(np.uint8))])
    masked = whole.copy()
    masked[: HEIGHT // 4, WIDTH // 2 :] = masked[HEIGHT // 2 :, : WIDTH // 10] = 0
    crop = "crop-left=8\ncrop-right=16\ncrop-top=24\ncrop-bottom=32"
    cases = {
        "": whole,
        "size=1000 x 64": whole[::2, ::2],
        crop: whole[24:-32, 8:-16],
        "turn=90": np.rot90(whole, -1),
        "turn=180": np.rot90(whole, 2),
        "turn=270": np.rot90(whole),
        "turn=Mirror": whole[:, ::-1],
        "turn=flip": whole[::-1],
        "masks=0.5,0,0.5,0.25; 0, .5, .1, .5;": masked,
        f"masks=0.5,0,0.5,0.25;0,.5,.1,.5\nturn=90\n{crop}": np.rot90(masked[24:-32, 8:-16], -1),
    }
    cameras = "".join(f"[camera {index}]\nsource=still.mjpeg\n{keys}\n" for index, keys in enumerate(cases))
    config.write_text("[defaults]\nquality=95\ndenoise=off\n" + cameras)
    server = cleanup(Server([f"--config={config}"]))
    for index, (keys, expected) in enumerate(cases.items()):
        picture = server.picture(index)
        assert picture.shape == expected.shape, keys
        assert np.abs(picture - expected).mean() < 2.5, keys


def test_denoise_takes_an_amount(serve_config, tmp_path):
    grain = np.random.default_rng(0).normal(128, 8, (FRAMES, 128, 160, 1)).astype(np.uint8)
    (tmp_path / "grain.mjpeg").write_bytes(b"".join(to_jpeg(frame.repeat(3, 2)) for frame in grain))
    camera = "[camera {0}]\nsource=grain.mjpeg\nquality=100\nsize=160\ndenoise={0}\n"
    server = serve_config("".join(map(camera.format, ("0", "0.4", "true"))))
    none, some, usual = (to_pixels(server.frames(index, 3)[-1]).std() for index in range(3))
    assert none == pytest.approx(8, rel=0.1) and 2 * usual < some < 0.9 * none


def test_rate_bitrate_and_denoising(serve_config, cleanup, camera, clip_file):
    blocks = np.random.default_rng(3).integers(0, 256, (FRAMES, 16, 20, 3), np.uint8)
    busy = cleanup(HttpCamera([to_jpeg(picture.repeat(8, 0).repeat(8, 1)) for picture in blocks])).switch_on()
    server = serve_config(
        f"[camera slow]\nsource={camera.switch_on().url}\nrate=5\n"
        f"[camera slow file]\nsource={clip_file}\nrate=7.5\n"
        f"[camera thin]\nsource={busy.url}\nquality=100\nbitrate=600\n"
        f"[camera thick]\nsource={busy.url}\nquality=100\n"
        f"[camera raw]\nsource={clip_file}\ndenoise=false\n"
    )
    server.wait_for(2, online=True)
    start, size = time.monotonic(), 0
    with server.get("/cameras/2.mjpeg") as stream:
        for frame in itertools.takewhile(lambda _: time.monotonic() < start + 2.5, parts_of(stream)):
            size += len(frame)
    assert 300 < size * 8 / 1000 / 2.5 < 690
    assert len(server.frames(3, 1)[0]) * 8 * 30 / 1000 > 1200
    assert server.status(0)["fps"] == pytest.approx(5, rel=0.25)
    assert server.status(1)["fps"] == pytest.approx(7.5, rel=0.25)
    metrics = server.metrics()
    assert metrics["camera_skipped_frames_total", "slow"] > 2 * metrics["camera_frames_total", "slow"]
    with pytest.raises(AssertionError, match="speckle"):
        server.watch(4, 1)


def test_a_file_as_people_save_it_means_the_same(cleanup, config, clip_file):
    text = "\ufeff# Ours\r\n [Defaults] \r\n\tSIZE = 80 \r\n\r\n"
    text += "[Camera  T\u00fcr 1]\r\nSource= clip.mjpeg\t\r\nDenoise=YES"
    config.write_bytes(text.encode())
    server = cleanup(Server([f"--config={config}"]))
    server.wait_for(0, name="T\u00fcr 1", online=True)
    assert number_of_denoised(server.get("/cameras/by-name/T%C3%BCr%201.jpg").read()) in range(FRAMES)


def test_flags_override_the_defaults_but_not_a_camera(serve_config, clip_file):
    text = f"[defaults]\nsize=20\n{DOOR}[camera Own]\nsource=clip.mjpeg\nsize=40"
    server = serve_config(text, "First", clip_file)
    assert [status["name"] for status in server.statuses()] == ["First", "Door", "Own"]
    assert [server.picture(index).shape[1] for index in range(3)] == [WIDTH // 2, WIDTH // 2, 40]


WRONG_MASKS = [
    "",
    "0,0,1",
    "0,0,1,1,",
    "0,0,0,1",
    "0,0,100,100",
    "-.1,0,1,1",
    ".5,0,.6,1",
    "0,0,1,nan",
    "0,0,1,1;x",
]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        *((f"{DOOR}masks={masks}", "line 3, [camera Door] masks: ") for masks in WRONG_MASKS),
        (f"{DOOR}masks=0,0,1,1\nMasks=0,0,.1,.1", "line 4, [camera Door] masks: The group has given this"),
        (f"{DOOR}mask=0,0,1,1", "[camera Door] mask: This group has no such key"),
        (f"{DOOR}masks[de]=0,0,1,1", "line 3, [camera Door]: This is not key=value"),
        (f"[defaults]\nmasks=0,0,1,1\n{DOOR}", "[defaults] masks: This group has no such key"),
        (f"{DOOR}size=640 # wide", "[camera Door] size: Give a whole number from 1 to 65535"),
        (f"{DOOR}quality=70 # less", "A value takes no quotes, and no comment"),
        (f'{DOOR}turn="90"', "A value takes no quotes, and no comment"),
        (f"{DOOR}rate=-1", "[camera Door] rate: Give a number from 0.001 to 1000"),
        (f"{DOOR}denoise=5", "[camera Door] denoise: Give true, false or a number from 0 to 4"),
        (f"{DOOR}denoise=1,5", "[camera Door] denoise: Give true, false or a number from 0 to 4"),
        (f"{DOOR}turn=45", "[camera Door] turn: Give one of: 0, 90, 180, 270, mirror, flip"),
        (f"{DOOR}password=secret", "[camera Door] user: A password needs one"),
        (f"{DOOR}password secret", "line 3, [camera Door]: This is not key=value"),
        (f"{DOOR}http://me:secret@127.0.0.1/?a=b", "line 3, [camera Door]: This is not key=value"),
        (f"{DOOR}password-file=secret", "[camera Door] password-file: The file cannot be read"),
        (f"{DOOR}ca-file=cameras.conf", "[camera Door] ca-file: The file holds no certificate"),
        (f"{DOOR}{DOOR}", "[camera Door]: This group is there twice"),
        ("[camera Door]\nsize=1", "[camera Door] source: A camera needs one"),
        ("[camera Door\nsource=x", "line 1: The groups are"),
        ("[Door]\nsource=x", "[Door]: The groups are"),
        ("[rtsp://me:secret@127.0.0.1/]", "the group of line 1: The groups are"),
        ("source=rtsp://me:secret@127.0.0.1/", "line 1: A group such as"),
        ("[viewer me]\npassword=", "[viewer me] password: A viewer needs one"),
        ("[server]\nhosts=http://example.org/", "[server] hosts: Give names"),
        (
            "[server]\nallow-anyone=true\n[viewer me]\npassword=secret",
            "[server] allow-anyone: This contradicts",
        ),
        (DOOR.encode("utf-16"), "Save the file as UTF-8"),
        pytest.param("#" * (5 << 20), "at most 4 MiB", id="huge"),
    ],
)
def test_a_mistake_names_its_place_and_no_password(config, text, message):
    config.write_bytes(text if isinstance(text, bytes) else text.encode())
    said = refusal(f"--config={config}", "--port=0")
    assert message in said
    assert "secret" not in said.replace(str(config), "")


def test_all_mistakes_are_named_at_once(config):
    config.write_text(f"{DOOR}size=x\nwhat\n[camera Yard]\nsource=x\nquality=101")
    assert sorted(re.findall(r"line (\d)", refusal(f"--config={config}", "--check"))) == ["3", "4", "7"]


def test_the_configurations_of_the_manual_and_the_package_are_right(config, certificates):
    examples = find("ini")
    packaged = (ROOT / "deploy/cameras.conf").read_text()
    for text in [*examples, packaged, re.sub(r"(?m)^#(?=\S)", "", packaged)]:
        text = re.sub(r"tls-certificate=.*\n+tls-key=.*", certificates[0].keys, text)
        config.write_text(re.sub(r"-file=.*", f"-file={certificates[0].file}", text))
        result = run(f"--config={config}", "--check")
        assert result.returncode == 0, text + result.stderr


def test_a_reload_disturbs_only_the_cameras_that_changed(serve_config, config, camera, clip_file):
    connections = []
    play = camera.play
    camera.play = lambda connection: (connections.append(connection), play(connection))
    steady = f"[camera Steady]\nsource={camera.switch_on().url}\n"
    gpus = [] if on_gpu() else ["--gpus=2"]  # the CPU backend takes any device number
    server = serve_config(f"[camera Gone]\nsource=clip.mjpeg\n{DOOR}{steady}", *gpus)
    for index in range(3):
        server.wait_for(index, online=True)
    gone, door, kept = (parts_of(server.get(f"/cameras/{index}.mjpeg")) for index in range(3))
    first_frames = [next(gone), next(door)]  # a reload may else come between the headers and these

    config.write_text(f"{steady}{DOOR}size=40\n[camera New]\nsource=clip.mjpeg")
    assert "Cameras: 1 kept, 2 stopped, 2 started." in server.reload()
    assert all([*first_frames, *gone, *door]), "their streams end"
    assert server.get("/cameras/by-name/Gone.jpg").status == 404
    assert server.picture(1).shape[1] == 40
    assert is_moving(server.watch(2, 4))
    count = server.status(0)["frames"] + 3
    assert len(list(itertools.islice(kept, count))) == count
    assert len(connections) == 1


@pytest.mark.parametrize("mistake", ["size=0", "masks=0,0,2,2", "[server]\naddress=127.0.0.2"])
def test_after_a_mistake_the_running_configuration_stays(serve_config, config, clip_file, mistake):
    server = serve_config(DOOR + LEFT_HALF)
    assert is_masked(server.picture(0))
    config.write_text(f"[camera New]\nsource=clip.mjpeg\n{DOOR}{mistake}")
    assert re.search(
        r"\[(camera Door|server)\] (size|masks|address): .*Not reloaded", server.reload(), re.DOTALL
    )
    assert [status["name"] for status in server.statuses()] == ["Door"]
    assert all(is_masked(to_pixels(frame)) for frame in server.frames(0, 3))
    assert server.metric("server_config_ok") == 0
    config.write_text(DOOR + LEFT_HALF)
    assert "1 kept" in server.reload()
    assert server.metric("server_config_ok") == 1


@pytest.mark.parametrize("wrong", ["masks=0,0,50,100", "mask=0,0,0.5,1", "masks 0,0,0.5,1"])
def test_a_camera_whose_first_mask_is_wrong_is_withheld(serve_config, config, clip_file, wrong):
    yard = "[camera Yard]\nsource=clip.mjpeg\n"
    server = serve_config(yard + DOOR)
    assert not is_masked(server.picture(1))
    config.write_text(yard + DOOR + wrong)
    server.reload()
    assert is_moving(server.watch(0, 4))
    for suffix in ("jpg", "mjpeg"):
        answer = server.get(f"/cameras/1.{suffix}")
        assert (answer.status, answer.read()) == (
            503,
            b"The camera is not served until its mask is mended.\n",
        )
    config.write_text(yard + DOOR + LEFT_HALF)
    server.reload()
    assert is_masked(server.picture(1))


def test_watch_reloads_when_a_named_file_changes(serve_config, tmp_path, clip_file):
    (tmp_path / "password").write_text("old")
    server = serve_config(f"[viewer me]\npassword-file=password\n{DOOR}", "--watch", login="me:old")
    assert server.get("/").status == 200
    (tmp_path / "new").write_text("new")
    (tmp_path / "new").replace(tmp_path / "password")
    wait_until(lambda: server.get("/", login="me:new").status == 200)
    assert wait_until(server.log) == "Reloaded. Cameras: 1 kept, 0 stopped, 0 started.\n"


def test_shares_are_even_and_few_cameras_move(config):
    names = [f"Gate {number}" for number in range(1000)]
    config.write_text("".join(f"[camera {name}]\nsource=x\n" for name in names))
    four, five = shares(config, 4), shares(config, 5)
    assert sorted(Counter(five.values())) == list(range(5))
    assert all(160 < count < 240 for count in Counter(five.values()).values())
    assert all(five[name] in (four[name], 4) for name in names), "cameras move only to the new replica"
    config.write_text("".join(f"[camera {name}]\nsource=x\n" for name in names[::-3]))
    assert shares(config, 5).items() <= five.items(), "a camera's place depends on no other"


def test_replicas_serve_their_shares_and_refer_to_each_other(serve_config, config, clip_file):
    names = [f"Gate {number}" for number in range(6)]
    cameras = "".join(f"[camera {name}]\nsource=clip.mjpeg\ndenoise=no\n" for name in names)
    text = "[server]\nreplicas=2\nreplica-url=https://cameras-{}.example:8080\n" + cameras
    servers = [serve_config(text, f"--replica={replica}") for replica in range(3)]
    served = [[status["name"] for status in server.statuses()] for server in servers]
    assert sorted(served[0] + served[1]) == names
    assert served[2] == [] and "no share" in servers[2].log()
    path = servers[1].status(0)["path"] + ".mjpeg"
    answer = servers[0].get(f"/{path}")
    assert (answer.status, answer.headers["Location"]) == (307, f"https://cameras-1.example:8080/{path}")
    config.write_text("[server]\nreplicas=1\n" + cameras)
    assert f"{len(served[0])} kept, 0 stopped, {len(served[1])} started" in servers[0].reload()
    servers[1].reload()
    answer = servers[1].get(f"/{path}")
    assert (answer.status, answer.read()) == (404, b"Replica 0 serves this camera.\n")
