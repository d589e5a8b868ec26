"""Accounts for every command and code block of the manual: it runs here, runs elsewhere, or is skipped.

Mock cameras and generated files stand in for real ones. Code that matches no rule fails the first test.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from footage import FRAMES, HttpCamera, clip, to_pixels, write_clip
from host import DIRECT, ROOT, built, require_elements, require_gi, require_gpu
from manual import PAGES, all_code, code_of, find
from served import Server
from video_cameras import Footage, VideoCamera, encode, scenes

# Each pattern is matched at the start of "LANGUAGE: TEXT".
RUN_HERE = {
    r"sh: (\w+=\S+ )*(nsys .*)?gst-launch-1\.0 ": "launch line",
    r"sh: gst-inspect-1\.0 |sh: export GST_PLUGIN_PATH=": "tool",
    r"sh: camera-server ": "server",
    r"sh: scripts/demo$": "demo",
    r"sh: sudo apt install [\w+ -]+$": "packages",
    r"sh: (build/)?examples/": "example",
    r"python: from decode_requests ": "embedded python",
    r"cpp: ": "library",
}
# The test, by the start of its name, or the script that runs this code or its equivalent.
RUN_ELSEWHERE = {
    r"python: (?!from decode_requests )": "tests/package/test_guide.py::test_the_python_code_runs",
    r"sh: cudaimage thumbnails ": "tests/package/test_guide.py::test_the_thumbnail_commands_run",
    r"sh: torchrun ": "tests/package/test_model_examples.py::test_distributed_training",
    r"ini: ": "tests/python/test_server_config.py::test_the_configurations_of_the_manual",
    r"sh: cd application && nvcc ": "tests/python/test_examples.py::test_a_copied_program_builds",
    r"sh: (c\+\+ .*thumbnail|sudo meson install )": "tests/python/test_library.py::test_the_thumbnail",
    r"sh: while .*\n *ffmpeg ": "tests/deployment/test_peers.py::test_the_manuals_recorder",
    r"sh: promtool check metrics": "tests/deployment/test_peers.py::test_promtool_accepts_the_metrics",
    r"yaml: paths:": "tests/deployment/test_peers.py::test_mediamtx_reads_a_camera",
    r"yaml: image:": "tests/deployment/test_helm.py::test_the_manuals_fleet",
    r"sh: (helm upgrade|kubectl create) ": "tests/deployment/test_helm.py::test_the_manuals_fleet",
    r"sh: (buildah build|sudo apt install \./)": "tests/deployment/test_package.py::test_the_image_serves",
    r"sh: systemd-analyze verify": "tests/deployment/test_package.py::test_systemd_accepts_the_unit",
    r"sh: pip install \.$": "scripts/test-package",
    r"sh: scripts/package$": "scripts/test-deployment",
    r"sh: scripts/(build( --all)?|lint|fuzz \d+)$": ".ci/run",
    r"sh: scripts/test(-gstreamer \S+|-package|-turing|-leaks|-threads)?$": ".ci/run",
}
NOT_RUN = {
    r"sh: (\.ci/run|scripts/test-deployment)$": "it is a test run of its own",
    r"sh: scripts/package-wheel$": "it is a long release build, which checks its wheel with auditwheel",
    r"sh: (scripts/endurance|.*compute-sanitizer|scripts/build \S+=75 &&)": "it is a long test run on a GPU",
    r"sh: ((build/)?benchmarks/|scripts/make-performance-page)": "it needs a GPU and the benchmark's photos",
    r"sh: gst-device-monitor-1\.0 ": "it needs a USB camera",
    r"sh: (sudoedit|journalctl|(sudo )?systemctl) ": "it needs the installed service under systemd",
    r"sh: sudo ldconfig$": "it changes the system",
    r"sh: podman run ": "it needs a container engine with a GPU",
    r"sh: kubectl port-forward ": "it needs a cluster with nodes",
    r"yaml: cameras:": "it needs Frigate",
}
DIAGRAM = r"mermaid: "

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

# What the library's snippets take for granted. Each defines `jpeg` or calls store().
PROGRAM = """
#include <cudaimage/cudaimage.hpp>
#include <cstdio>
#include <fstream>
using namespace cudaimage;
void store(const std::vector<std::byte>& file) { std::fwrite(file.data(), 1, file.size(), stdout); }
int main() {
  Device device;
  const std::vector<File> files{File::at("missing.jpg"), File::at("photo.jpg")};
  std::vector<std::byte> bytes, jpeg;
  std::ifstream photo_file("photo.jpg", std::ios::binary);
  for (char byte; photo_file.get(byte);) bytes.push_back(std::byte(byte));
  { SNIPPET store(jpeg); }
}
"""


def rule_for(code, rules):
    return next((rule for key, rule in rules.items() if re.match(key, f"{code.language}: {code.text}")), None)


def cases(kind):
    found = [code for code in all_code() if rule_for(code, RUN_HERE) == kind]
    assert found, f"the manual has no {kind}"
    return pytest.mark.parametrize("code", found, ids=str)


def unaccounted(codes):
    rules = RUN_HERE | RUN_ELSEWHERE | NOT_RUN | {DIAGRAM: "nothing to run"}
    return [f"{code}: {code.text}" for code in codes if not rule_for(code, rules)]


def shell(line, seconds=60, **variables):
    command = ["timeout", str(seconds), "bash", "-o", "pipefail", "-c", line]
    result = subprocess.run(command, env=DIRECT | variables, capture_output=True, text=True, check=False)
    log = f"{line}\n{result.stdout}{result.stderr}"
    assert result.returncode == 0, log
    assert not re.search(r"CRITICAL|-WARNING \*\*|erroneous pipeline", log), log
    return result.stdout


def require_program(name):
    if not shutil.which(name):
        pytest.skip(f"{name} is not on PATH")


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    (folder / "photo.jpg").write_bytes(clip(640, 480)[0])
    (folder / "00000.jpg").write_bytes(clip()[0])
    (folder / "door.password").write_text("secret")
    write_clip(folder / "clip.mjpeg")
    write_clip(folder / "clip.avi")
    return folder


@pytest.fixture
def folder(inputs, tmp_path, monkeypatch):
    """The working folder, with the files that the manual names."""
    shutil.copytree(inputs, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def with_mock_cameras(cleanup):
    def replace(text, **options):
        def mock(match):
            if match[1].startswith("rtsp"):
                return cleanup(VideoCamera(Footage.of(scenes()))).url
            return cleanup(HttpCamera(**options).switch_on()).url.partition("?")[0]

        return re.sub(r"(\w+)://\S+", mock, text)

    return replace


def test_all_code_is_accounted_for():
    assert unaccounted(all_code()) == []


def test_new_code_is_noticed_in_any_form():
    page = "Run `scripts/new`, not `radius=1`.\n\n    new \\\n        one\n\n"
    page += "```sh\nnew  # why\nnew\n```\n```rust\nx\n```\n"
    assert unaccounted(code_of("page", page)) == [
        "page:1: scripts/new",
        "page:3: new one",
        "page:7: new",
        "page:8: new",
        "page:11: x\n",
    ]


@pytest.mark.parametrize("pattern", RUN_ELSEWHERE)
def test_what_runs_the_rest_exists(pattern):
    codes = [code for code in all_code() if rule_for(code, {pattern: True})]
    assert codes, "the manual no longer has such code"
    file, _, test = RUN_ELSEWHERE[pattern].partition("::")
    source = (ROOT / file).read_text()
    for code in codes:
        wanted = f"def {test}" if test else code.text.split()[0]
        assert re.search(rf"{re.escape(wanted)}(?!-)", source), f"{file} does not run {code}"


@pytest.mark.parametrize("code", [code for code in all_code() if rule_for(code, NOT_RUN)], ids=str)
def test_what_cannot_run_here(code):
    for script in re.findall(r"(?<!\S)(?:scripts|benchmarks|\.ci)/\S+", code.text):
        assert (ROOT / script).exists()
    pytest.skip(f"not run, since {rule_for(code, NOT_RUN)}")


@cases("launch line")
def test_launch_line(code, folder, with_mock_cameras):
    line, words = code.text, set(re.findall(r"[\w=-]+", code.text))
    if words & {"CUDAMemory", "backend=cuda", "GST_CUDAIMAGE_BACKEND=cuda", "nsys", *STOCK_CUDA}:
        require_gpu()
    if "nsys" in words:
        require_program("nsys")
    require_elements(*sorted(words & OPTIONAL))
    for pattern, stand_in in STAND_INS:
        line = re.sub(pattern, stand_in, line)

    shell(with_mock_cameras(line, once=True))

    for name in re.findall(r"filesink[^!]*? location=(\S+)", line):
        files = list(folder.glob(re.sub(r"%\d*d", "*", name)))
        assert files and all(file.stat().st_size > 0 for file in files), f"{name} is empty"


@cases("tool")
def test_tool(code, folder):
    (folder / "build").symlink_to(built("plugin").resolve().parent)
    if code.text.startswith("export"):
        shell(f"{code.text} && gst-inspect-1.0 cudajpegdec", GST_PLUGIN_PATH="", GST_REGISTRY="registry")
    else:
        assert "cudajpegdec" in shell(code.text)


@cases("server")
def test_server(code, folder, with_mock_cameras, cleanup):
    if "clip.mp4" in code.text:
        encode(scenes(), "h264", "mp4mux", folder / "clip.mp4")
    if "cameras.conf" in code.text:
        (folder / "cameras.conf").write_text(with_mock_cameras(*find("ini", r"\[camera ")))
    line = with_mock_cameras(code.text).replace("/dev/video0", "clip.mjpeg").replace("port=8554", "port=0")
    if "--check" in line:
        shell(line, PATH=f"{built('server').resolve()}:{os.environ['PATH']}")
        return
    server = cleanup(Server(shlex.split(line)[1:]))
    cameras = range(len(server.statuses()))
    assert len(cameras) > 1 and all(server.picture(camera).any() for camera in cameras)


def test_demo(folder):
    """On the build that is under test, so the copy has a scripts/build that does nothing."""
    require_elements("compositor")
    shutil.copytree(ROOT / "scripts", folder / "scripts")
    (folder / "scripts/build").write_text("#!/bin/sh\n")
    report = shell(find("sh", "^scripts/demo$")[0], 300, BUILD_DIR=str(built("plugin").resolve().parent))
    assert "\n60 frames, " in report
    assert to_pixels((folder / "demo-output/result.mjpeg").read_bytes()).shape == (540, 960, 3)
    assert to_pixels((folder / "demo-output/before-after.jpg").read_bytes()).shape == (540, 1920, 3)


@cases("packages")
def test_packages_can_be_installed(code):
    require_program("apt-get")
    if not any(Path("/var/lib/apt/lists").glob("*_Packages*")):
        pytest.skip("needs apt's package lists")
    shell(code.text.replace("sudo apt", "apt-get --simulate"))


@cases("example")
def test_example(code, folder):
    program, arguments = code.text.split(maxsplit=1)
    if program.endswith(".py"):
        require_gi()
        command = [sys.executable, str(ROOT / program)]
    else:
        command = [str(built(program.removeprefix("build/")))]
    if "own-kernel" in program:
        require_gpu()
    output = shell(f"{shlex.join(command)} {arguments}")
    assert output or (folder / arguments.split()[-1]).stat().st_size > 0


@cases("embedded python")
def test_embedded_python(code, folder):
    require_gi()
    (folder / "snippet.py").write_text(f"requests = [b'text', open('photo.jpg', 'rb').read()]\n{code.text}")
    output = shell(f"{sys.executable} snippet.py", PYTHONPATH=str(ROOT / "examples"))
    assert re.fullmatch(r"not a JPEG.*\n\(480, 640, 3\)\n", output)


@cases("library")
def test_library(code, folder):
    library = built("engine/libcudaimage.so").absolute().parent
    (folder / "main.cpp").write_text(PROGRAM.replace("SNIPPET", re.sub("#include.*", "", code.text)))
    flags = f"-I{ROOT}/engine/include -L{library} -Wl,-rpath,{library} -lcudaimage"
    shell(f"c++ -std=c++20 main.cpp {flags} && ./a.out >out.jpg", 180)
    width = int(re.search(r"\.width = (\d+)", code.text)[1])
    assert to_pixels((folder / "out.jpg").read_bytes()).shape == (width * 3 // 4, width, 3)


def test_each_example_has_a_test():
    tests = "".join(file.read_text() for file in ROOT.glob("tests/*/test_*examples.py"))
    examples = [file.name for pattern in ("*.sh", "*.py") for file in ROOT.glob(f"examples/{pattern}")]
    assert examples and [name for name in examples if f'"{name}"' not in tests] == []


@pytest.mark.parametrize("page", [*PAGES, "CHANGELOG.md"])
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", (ROOT / page).read_text()):
        target = (ROOT / page).parent / path if path else ROOT / page
        assert target.exists()
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]
