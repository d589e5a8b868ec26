import subprocess
import sys

import pytest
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
    assert "6 elements" in result.stdout
    assert result.stderr == ""


def test_counters_are_posted_at_the_end():
    output = launch("-m videotestsrc num-buffers=3 ! cudamedian ! fakesink")
    assert output.count("cudaimage-stats") == 1
    assert "frames=(guint64)3," in output


def test_an_error_is_no_crash_whatever_else_the_program_has_loaded(tmp_path):
    """GStreamer's libunwind and GCC's unwinder can meet in one exception."""
    pytest.importorskip("gi")
    (tmp_path / "bad.jpg").write_bytes(b"\xff\xd8\xff\x31 no header")
    command = [sys.executable, "-c", BAD_FILE_IN_PYTHON, tmp_path / "bad.jpg"]
    assert (
        "No frame could be decoded"
        in subprocess.run(command, capture_output=True, text=True, check=True).stdout
    )
