"""Each folder includes only those below it, as docs/architecture.md draws them."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
OPERATIONS = "operations"
LAYERS = [
    "kernels/core",
    "kernels/runtime",
    "kernels/color",
    OPERATIONS,
    "plugin/gst",
    "plugin/runtime",
    "plugin/base",
    "plugin/elements",
]


def folder(path):
    return "/".join(Path(path).parts[:2])


def layer(path):
    if folder(path) in LAYERS:
        return LAYERS.index(folder(path))
    return LAYERS.index(OPERATIONS) if path.startswith("kernels/") else len(LAYERS)


def includes(top):
    found = [
        (str(source.relative_to(ROOT)), included)
        for source in (ROOT / top).rglob("*.[ch]*")
        for included in re.findall(r'^#include ["<](.+)[">]', source.read_text(), re.MULTILINE)
    ]
    assert found
    return found


def test_includes_point_one_way():
    ours = [
        pair
        for pair in includes("kernels") + includes("plugin")
        if re.match("kernels/|plugin/|tests/", pair[1])
    ]
    assert [(source, included) for source, included in ours if layer(included) > layer(source)] == []


def test_the_kernels_know_nothing_of_gstreamer():
    assert [pair for pair in includes("kernels") if re.match("gst/|glib", pair[1])] == []


def test_the_glue_calls_no_cuda():
    assert [pair for pair in includes("plugin/gst") if re.match("cuda|kernels/runtime/", pair[1])] == []
