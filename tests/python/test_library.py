"""The installed library, as an application outside the checkout meets it."""

import os
import re
import shutil
import subprocess

import numpy as np
import pytest
from footage import scene
from host import ROOT, built
from manual import find
from PIL import Image, ImageOps

EXIF_ORIENTATION = 0x0112


def output_of(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, check=True, **options).stdout


@pytest.fixture(scope="module")
def thumbnail(tmp_path_factory):
    folder = tmp_path_factory.mktemp("application")
    root = folder / "root"
    built("meson-info")
    output_of("meson", "install", "-C", built("."), "--no-rebuild", "--destdir", root)
    (description,) = root.rglob("cudaimage.pc")
    only_ours = os.environ | {
        "PKG_CONFIG_LIBDIR": str(description.parent),
        "PKG_CONFIG_SYSROOT_DIR": str(root),
    }
    shutil.copy(ROOT / "examples/library/thumbnail.cpp", folder)
    (command,) = find("sh", r"^c\+\+ ")
    output_of(f"{command} -Wl,-rpath,{description.parent.parent}", shell=True, cwd=folder, env=only_ours)
    return folder / "thumbnail"


def test_it_links_no_gstreamer_glib_or_cuda(thumbnail):
    libraries = re.findall(r"^\s*(lib\S+)", output_of("ldd", thumbnail), re.MULTILINE)
    assert "libcudaimage.so.2" in libraries
    assert not [name for name in libraries if re.match(r"libgst|libglib|libgobject|libcuda(rt)?\.", name)]


def test_it_exports_only_its_own_names(thumbnail):
    (library,) = thumbnail.parent.rglob("libcudaimage.so.2")
    symbols = output_of("nm", "--dynamic", "--defined-only", "--demangle", "--just-symbols", library)
    assert "cudaimage::Device::decode" in symbols
    assert not [symbol for symbol in symbols.splitlines() if "cudaimage::" not in symbol]


def test_the_thumbnail_is_upright_and_close_to_pillows(thumbnail, tmp_path):
    exif = Image.Exif()
    exif[EXIF_ORIENTATION] = 6
    Image.fromarray(scene(0)).resize((1600, 1200)).save(tmp_path / "in.jpg", quality=92, exif=exif)
    output_of(thumbnail, tmp_path / "in.jpg", tmp_path / "out.jpg")
    expected = ImageOps.exif_transpose(Image.open(tmp_path / "in.jpg")).resize((384, 512), Image.LANCZOS)
    made = ImageOps.exif_transpose(Image.open(tmp_path / "out.jpg"))
    assert made.size == expected.size
    assert np.abs(np.asarray(made, float) - np.asarray(expected, float)).mean() < 3


def test_a_bad_file_is_named_with_its_cause(thumbnail, tmp_path):
    (tmp_path / "in.jpg").write_text("not a picture")
    command = [thumbnail, tmp_path / "in.jpg", tmp_path / "out.jpg"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 1
    assert "in.jpg" in result.stderr and "JPEG" in result.stderr
    assert not (tmp_path / "out.jpg").exists()
