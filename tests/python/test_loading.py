import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from host import built
from launch import launch

BAD_FILE_IN_PYTHON = """
import sys, gi
gi.require_version("Gst", "1.0")
from gi.repository import Gst
from PIL import Image
Gst.init(None)
pipeline = Gst.parse_launch(f"filesrc location={sys.argv[1]} ! cudajpegdec ! fakesink")
pipeline.set_state(Gst.State.PLAYING)
print(pipeline.get_bus().timed_pop_filtered(20 * Gst.SECOND, Gst.MessageType.ERROR).parse_error()[0])
pipeline.set_state(Gst.State.NULL)
"""


def test_the_plugin_loads_silently():
    result = subprocess.run(["gst-inspect-1.0", "cudaimage"], capture_output=True, text=True, check=True)
    assert "9 elements" in result.stdout
    assert result.stderr == ""


def output_of(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def test_scripts_can_ask_whether_an_element_exists():
    output_of("gst-inspect-1.0", "--exists", "cudajpegdec")


def test_the_plugin_names_its_origin():
    assert "Unknown package origin" not in output_of("gst-inspect-1.0", "cudaimage")


def test_meson_installs_it_beside_the_stock_plugins(tmp_path):
    options = json.loads(built("meson-info/intro-buildoptions.json").read_text())
    if next(option["value"] for option in options if option["name"] == "prefix") not in (
        "/usr",
        "/usr/local",
    ):
        pytest.skip("the build has a prefix of its own")
    output_of("meson", "install", "-C", built("."), "--no-rebuild", "--destdir", tmp_path)
    stock = Path(re.search(r"Filename +(\S+)", output_of("gst-inspect-1.0", "coreelements"))[1])
    (installed,) = tmp_path.rglob("libgst*.so")
    assert Path("/", installed.relative_to(tmp_path)).parent.samefile(stock.parent)
    assert "9 elements" in output_of("gst-inspect-1.0", installed)
    assert not re.search(r"libcudart|libnpp|libnvjpeg", output_of("ldd", installed))


def test_counters_are_posted_at_the_end():
    output = launch("-m videotestsrc num-buffers=3 ! cudamedian ! fakesink")
    assert output.count("cudaimage-stats") == 1
    assert "frames=(guint64)3," in output


def messages_with_backend(value):
    line = "gst-launch-1.0 -m videotestsrc num-buffers=1 ! cudamedian ! cudadownscale ! fakesink"
    environment = os.environ | {"GST_CUDAIMAGE_BACKEND": value, "LC_ALL": "C"}
    result = subprocess.run(line.split(), env=environment, capture_output=True, text=True, check=True)
    return result.stdout + result.stderr


def test_the_backend_variable_is_read_in_any_letter_case():
    messages = messages_with_backend("CpU")
    assert "backend=(string)cpu" in messages
    assert "WARNING" not in messages


def test_an_unknown_backend_gives_one_warning_with_the_choices():
    warnings = re.findall(r"^WARNING: .*BACKEND=gpu.*", messages_with_backend("gpu"), re.MULTILINE)
    assert len(warnings) == 1
    assert "auto, cuda or cpu" in warnings[0]


def test_an_error_is_no_crash_whatever_else_the_program_has_loaded(tmp_path):
    """GStreamer's libunwind and GCC's unwinder can meet in one exception."""
    pytest.importorskip("gi")
    (tmp_path / "bad.jpg").write_bytes(b"\xff\xd8\xff\x31 no header")
    command = [sys.executable, "-c", BAD_FILE_IN_PYTHON, tmp_path / "bad.jpg"]
    assert "No frame could be decoded" in output_of(*command)
