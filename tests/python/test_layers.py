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
    "engine/geometry",
    "engine/runtime",
    "engine/operations",
    "engine/api",
    "engine/thumbnails",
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
        for pair in includes("kernels") + includes("engine") + includes("plugin")
        if re.match("kernels/|engine/|plugin/|python/|tests/", pair[1])
    ]
    assert [(source, included) for source, included in ours if layer(included) > layer(source)] == []


def test_the_public_headers_need_only_the_standard_library():
    assert [
        name for _, name in includes("engine/include") if "." in name and not name.startswith("cudaimage/")
    ] == []


def test_the_adapters_start_no_threads_of_their_own():
    sources = [*(ROOT / "plugin").rglob("*.?pp"), *(ROOT / "python/src").glob("*.?pp")]
    starters = [
        source.name for source in sources if re.search(r"std::(j?thread\b(?!::)|async)", source.read_text())
    ]
    assert starters == ["alarm.hpp"]  # cudatensor's batch-timeout


def test_the_library_knows_nothing_of_gstreamer():
    assert [pair for pair in includes("kernels") + includes("engine") if re.match("gst/|glib", pair[1])] == []


def test_the_glue_calls_no_cuda():
    assert [
        pair
        for pair in includes("plugin/gst")
        if re.match("cuda(?!image)|kernels/runtime/|engine/runtime/", pair[1])
    ] == []
