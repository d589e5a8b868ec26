"""What this machine has, for the tests that run examples and launch lines."""

import functools
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest
from launch import launch

ROOT = Path(__file__).resolve().parents[2]

# The mock cameras are reached directly.
DIRECT = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}


@functools.cache
def has_element(name):
    return subprocess.run(["gst-inspect-1.0", "--exists", name], check=False).returncode == 0


@functools.cache
def on_gpu():
    if os.environ.get("GST_CUDAIMAGE_BACKEND") == "cpu":
        return False
    return "backend=(string)cuda" in launch("-m videotestsrc num-buffers=1 ! cudamedian ! fakesink")


def require_elements(*names):
    if missing := [name for name in names if not has_element(name)]:
        pytest.skip(f"this GStreamer has no {', '.join(missing)}")


def require_gpu():
    if not on_gpu():
        pytest.skip("needs a GPU")


def require_gi():
    probe = "from gi.repository import Gst; print(*Gst.version()[:2], sep='.')"
    found = subprocess.run([sys.executable, "-c", probe], capture_output=True, text=True, check=False)
    if found.returncode != 0 or f"GStreamer {found.stdout.strip()}." not in launch("--version"):
        pytest.skip("this Python has no gi for this GStreamer")


def built(path):
    """A file or folder in the build folder."""
    folder = os.environ.get("CUDAIMAGE_BUILD_DIR")
    if not folder or not Path(folder, path).exists():
        pytest.skip(f"{path} is not built, or CUDAIMAGE_BUILD_DIR is not set")
    return Path(folder, path)


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return result


def without_plugins(folder, *names):
    """A command's prefix, which hides these of GStreamer's own plugins from it."""
    details = subprocess.run(["gst-inspect-1.0", "app"], capture_output=True, text=True, check=True).stdout
    (folder / "plugins").mkdir()
    for library in Path(details.partition("Filename")[2].split()[0]).parent.glob("libgst*.so"):
        if library.stem.removeprefix("libgst") not in names:
            (folder / "plugins" / library.name).symlink_to(library)
    return ["env", f"GST_PLUGIN_SYSTEM_PATH={folder}/plugins", f"GST_REGISTRY={folder}/registry"]
