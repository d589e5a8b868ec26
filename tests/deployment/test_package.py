"""The packages in dist/: the systemd unit, and the image that the Containerfile makes of them."""

import json
import os
import platform
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from footage import write_clip
from host import ROOT
from programs import output_of
from served import HALF_SIZE, Server, is_moving
from video_cameras import encode, scenes

UNIT = "lib/systemd/system/camera-server.service"


def release():
    return platform.freedesktop_os_release()["VERSION_CODENAME"]


@pytest.fixture(scope="module")
def buildah(tmp_path_factory):
    """With an image named camera-server. Its base comes from debootstrap, so that no registry is needed."""
    if os.geteuid() != 0:
        pytest.skip("debootstrap needs root")
    folder = tmp_path_factory.mktemp("image")
    command = ["buildah", f"--root={folder}/store", f"--runroot={folder}/run", "--storage-driver=vfs"]
    env = {**os.environ, "BUILDAH_ISOLATION": "chroot"}
    base = output_of(*command, "from", "scratch", env=env).strip()
    root = output_of(*command, "mount", base, env=env).strip()
    output_of("debootstrap", "--variant=minbase", release(), root, env=env)
    for settings in Path("/etc/apt/apt.conf.d").glob("*prox*"):
        shutil.copy(settings, f"{root}/etc/apt/apt.conf.d")
    output_of(*command, "commit", "--rm", base, "base", env=env)
    options = ["--pull-never", "--build-arg=BASE=localhost/base", "--tag=camera-server"]
    output_of(*command, "build", *options, f"--file={ROOT}/deploy/Containerfile", ROOT / "dist", env=env)
    yield command
    shutil.rmtree(folder)


@pytest.fixture(scope="module")
def container(buildah):
    return output_of(*buildah, "from", "--pull-never", "camera-server").strip()


@pytest.fixture(scope="module")
def root(buildah, container):
    return Path(output_of(*buildah, "mount", container).strip())


def test_systemd_accepts_the_unit(tmp_path):
    output_of("dpkg-deb", "--extract", *ROOT.glob("dist/cudaimage-server_*.deb"), tmp_path)
    (unit,) = tmp_path.glob(f"**/{UNIT}")
    shutil.copytree(Path("/", UNIT).parent, unit.parent, symlinks=True, dirs_exist_ok=True)
    (tmp_path / "bin").mkdir()
    shutil.copy("/bin/sh", tmp_path / "bin")
    command = ["systemd-analyze", "verify", f"--root={tmp_path}", unit.name]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (result.returncode, result.stdout + result.stderr) == (0, "")


def test_the_library_needs_no_gstreamer_and_its_headers_come_apart():
    (library,) = ROOT.glob("dist/libcudaimage2_*.deb")
    (development,) = ROOT.glob("dist/libcudaimage-dev_*.deb")
    assert not re.search("gstreamer|glib", output_of("dpkg-deb", "--field", library, "Depends"))
    assert "libcudaimage.so.2" in output_of("dpkg-deb", "--contents", library)
    contents = output_of("dpkg-deb", "--contents", development)
    assert "cudaimage/cudaimage.hpp" in contents and "pkgconfig/cudaimage.pc" in contents


def test_the_unit_asks_for_every_device_file(tmp_path):
    for address, minor in (("0000:17:00.0", 0), ("0000:65:00.0", 3)):
        (tmp_path / address).mkdir()
        (tmp_path / address / "information").write_text(f"Model: \t\t NVIDIA L4\nDevice Minor: \t {minor}\n")
    unit = next(ROOT.glob("debian/*.camera-server.service")).read_text()
    unit = unit.replace("/usr/bin/nvidia-modprobe", "echo").replace("/proc/driver/nvidia/gpus", str(tmp_path))
    commands = [line.partition("-+")[2] for line in unit.splitlines() if line.startswith("ExecStartPre=")]
    option = "--create-nvidia-device-file"
    assert [output_of(*shlex.split(command)).split() for command in commands] == [
        [f"{option}=255"],
        [f"{option}=0", f"{option}=3"],
        ["--unified-memory", f"{option}=0"],
    ]


def test_the_image_finds_a_driver_where_gke_mounts_it(buildah, container, root):
    folder = root / "usr/local/nvidia/lib64"
    folder.mkdir(parents=True)
    output_of("cc", "-shared", "-xc", "/dev/null", "-o", folder / "libdriver.so.1")
    program = ["env", "LD_PRELOAD=libdriver.so.1", "cat", "/proc/self/maps"]
    assert "/usr/local/nvidia/lib64/" in output_of(*buildah, "run", "--isolation=chroot", container, *program)


def test_the_service_is_off_and_only_its_user_reads_the_configuration(buildah, container, root):
    assert not list(root.glob("etc/systemd/**/camera-server.service"))
    check = ["camera-server", "--config=/etc/camera-server/cameras.conf", "--check"]
    run = [*buildah, "run", "--isolation=chroot"]
    output_of(*run, "--user=camera-server", container, *check)
    assert "Permission denied" in output_of(*run, "--user=nobody", container, *check, fails=True)


def test_the_image_serves_a_camera(buildah, container, root, cleanup, camera):
    (root / "config").mkdir()
    write_clip(root / "config/clip.avi")
    settings = json.loads(output_of(*buildah, "inspect", "--type=image", "camera-server"))["OCIv1"]["config"]
    command = [*settings["Entrypoint"], *settings["Cmd"]]
    encode(scenes(), "h265", "mp4mux", root / "config/clip.mp4")
    cameras = f"[camera File]\nsource=clip.avi\n[camera Web]\nsource={camera.switch_on().url}\n"
    cameras += "[camera Video]\nsource=clip.mp4\n"
    (root / "config/cameras.conf").write_text(cameras)
    assert "--allow-anyone" in output_of(
        *buildah, "run", "--isolation=chroot", container, *command, fails=True
    )

    inside = ["env", "-i", *settings["Env"], shutil.which("chroot"), f"--userspec={settings['User']}", root]
    server = cleanup(Server([HALF_SIZE, "--address=127.0.0.1", "--rtsp-port=0"], command=[*inside, *command]))
    assert is_moving(server.watch(0, 8)) and is_moving(server.watch(1, 8))
    assert is_moving(server.watch(2, 8))
    assert "h264" in output_of("ffprobe", "-show_streams", server.rtsp + "Video")
    assert "video" in next(line for line in settings["Env"] if "CAPABILITIES" in line).split(",")
