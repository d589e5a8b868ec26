"""Runs every launch line of the manual, with recorded streams in place of cameras and no window."""

import re
import shutil
import subprocess
from contextlib import closing

import pytest
from footage import FRAMES, HttpCamera, clip, write_clip
from host import DIRECT, ROOT, require_elements, require_gpu
from video_cameras import Footage, VideoCamera, scenes

PAGES = [*ROOT.glob("README.md"), *sorted(ROOT.glob("docs/*.md")), ROOT / "examples/README.md"]
LAUNCH_LINE = re.compile(r"^[ \t]*((?:\w+=\S+ +)*gst-launch-1\.0 (?!\.\.\.)(?:.*\\\n)*.*)", re.MULTILINE)

# Only these may be absent. Any other unknown element is a mistake in the manual.
STOCK_CUDA = {"cudaupload", "cudadownload", "cudaconvert", "cudascale", "nvh264enc", "nvh264dec"}
OPTIONAL = STOCK_CUDA | {"souphttpsrc", "h264parse", "compositor", "avdec_h264", "x264enc"}

STAND_INS = [
    (r"v4l2src[^!]*! *['\"]?image/jpeg[^!]*", "filesrc location=clip.avi ! avidemux "),
    (r"v4l2src[^!]*", f"videotestsrc num-buffers={FRAMES} "),
    (r"rtph264depay[^!]*", rf"\g<0>! identity eos-after={FRAMES} "),
    (r"autovideosink", "fakesink"),
    (r"num-buffers=\d{3,}", f"num-buffers={FRAMES}"),
]


def launch_lines():
    for page in PAGES:
        text = page.read_text()
        for match in LAUNCH_LINE.finditer(text):
            number = text.count("\n", 0, match.start()) + 1
            yield pytest.param(match[1].replace("\\\n", " "), id=f"{page.relative_to(ROOT)}:{number}")


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    (folder / "photo.jpg").write_bytes(clip(320, 240)[0])
    (folder / "00000.jpg").write_bytes(clip()[0])
    write_clip(folder / "clip.mjpeg")
    write_clip(folder / "clip.avi")
    return folder


def test_the_manual_has_launch_lines():
    assert list(launch_lines())


@pytest.mark.parametrize("line", list(launch_lines()))
def test_launch_line(line, inputs, tmp_path, cleanup):
    words = set(re.findall(r"[\w=-]+", line))
    if words & {"CUDAMemory", "backend=cuda", "GST_CUDAIMAGE_BACKEND=cuda", *STOCK_CUDA}:
        require_gpu()
    require_elements(*sorted(words & OPTIONAL))
    for pattern, stand_in in STAND_INS:
        line = re.sub(pattern, stand_in, line)
    if "rtsp://" in line:
        line = re.sub(r"rtsp://\S+", cleanup(VideoCamera(Footage.of(scenes()))).url, line)
    shutil.copytree(inputs, tmp_path, dirs_exist_ok=True)

    with closing(HttpCamera(once=True).switch_on()) as camera:
        line = re.sub(r"['\"]?https?://\S+", f"'{camera.url}'", line)
        command = ["timeout", "60", "bash", "-o", "pipefail", "-c", line]
        result = subprocess.run(
            command, cwd=tmp_path, env=DIRECT, capture_output=True, text=True, check=False
        )

    log = f"{line}\n{result.stdout}{result.stderr}"
    assert result.returncode == 0, log
    assert not re.search(r"CRITICAL|-WARNING \*\*|erroneous pipeline", log), log
    for name in re.findall(r"filesink[^!]*? location=(\S+)", line):
        files = list(tmp_path.glob(re.sub(r"%\d*d", "*", name)))
        assert files and all(file.stat().st_size > 0 for file in files), f"{name} is empty\n{log}"
