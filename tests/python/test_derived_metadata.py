"""With metadata=all, what describes the picture is right for the new one or left out. No preview stays."""

import base64
import io
import re
import textwrap
from html import escape

import numpy as np
import pytest
from jpeg_segments import XMP, jpeg_of, segment
from launch import launch
from PIL import Image, IptcImagePlugin

SPACES = {
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "tiff": "http://ns.adobe.com/tiff/1.0/",
    "mwg-rs": "http://www.metadataworkinggroup.com/schemas/regions/",
    "stArea": "http://ns.adobe.com/xmp/sType/Area#",
    "stDim": "http://ns.adobe.com/xap/1.0/sType/Dimensions#",
    "GPano": "http://ns.google.com/photos/1.0/panorama/",
    "own": "http://example.org/own/",
}
FACE = (
    '<mwg-rs:Regions rdf:parseType="Resource"><mwg-rs:AppliedToDimensions stDim:w="200" stDim:h="100"/>'
    '<mwg-rs:RegionList><rdf:Bag><rdf:li rdf:parseType="Resource"><mwg-rs:Name>Ann</mwg-rs:Name>'
    '<mwg-rs:Area stArea:x="0.25" stArea:y="0.4" stArea:w="0.1" stArea:h="0.3" stArea:unit="normalized"/>'
    "</rdf:li></rdf:Bag></mwg-rs:RegionList></mwg-rs:Regions>"
)
PANORAMA = "".join(
    f"<GPano:{name}Pixels>{value}</GPano:{name}Pixels>"
    for name, value in {
        "CroppedAreaImageWidth": 200,
        "CroppedAreaImageHeight": 100,
        "FullPanoWidth": 400,
        "FullPanoHeight": 200,
        "CroppedAreaLeft": 40,
        "CroppedAreaTop": 20,
    }.items()
)


def xmp(contents, attributes=""):
    spaces = " ".join(f'xmlns:{prefix}="{name}"' for prefix, name in SPACES.items())
    packet = f"<rdf:RDF {spaces}><rdf:Description {attributes}>{contents}</rdf:Description></rdf:RDF>"
    return segment(0xE1, XMP + f'<x:xmpmeta xmlns:x="adobe:ns:meta/">{packet}</x:xmpmeta>'.encode())


def exif_with(tags=None, own=None):
    exif = Image.Exif()
    exif.update({0x010F: "Acme", **(tags or {})})
    if own:
        exif[0x8769] = own
    return exif


def photo(segments=b"", **options):
    file = jpeg_of(200, 100, **options)
    return file[:20] + segments + file[20:]


@pytest.fixture
def copy_of(tmp_path):
    def through(file, elements="cudajpegdec"):
        (tmp_path / "in.jpg").write_bytes(file)
        launch(
            f"filesrc location=in.jpg ! {elements} ! cudajpegenc metadata=all ! filesink location=out.jpg",
            tmp_path,
        )
        return (tmp_path / "out.jpg").read_bytes()

    return through


def opened(file):
    return Image.open(io.BytesIO(file))


def numbers(file, *names):
    return [float(re.search(rf'{name}(?:="|>)([-\d.e]+)'.encode(), file)[1]) for name in names]


def test_a_copy_prints_as_large_as_the_photo(copy_of):
    file = photo(dpi=(300, 300), exif=exif_with({0x011A: 300, 0x011B: 300, 0x0128: 2}))
    for elements, dots in {"cudajpegdec": 300, "cudajpegdec ! cudadownscale factor=2": 150}.items():
        copy = opened(copy_of(file, elements))
        assert (copy.info["jfif_unit"], copy.info["jfif_density"]) == (1, (dots, dots))
        assert (copy.getexif()[0x011A], copy.getexif()[0x011B]) == (dots, dots)


def test_an_iphones_maker_note_stays_whole_unless_something_is_hidden(copy_of):
    note = b"Apple iOS\0\0\1MM\0\1" + bytes.fromhex("0011 0002 00000008 00000020 00000000") + b"LIVE-ID\0"
    file = photo(exif=exif_with({0x010F: "Apple"}, {0x927C: note}))
    assert opened(copy_of(file, "cudajpegdec ! cudadownscale")).getexif().get_ifd(0x8769)[0x927C] == note
    assert b"Apple iOS" not in copy_of(file, "cudajpegdec ! cudamask regions=0,0,0.1,0.1")


@pytest.mark.parametrize(
    ("scaler", "expected"),
    [
        ("factor=2", [100, 50, 0.25, 0.4, 0.1, 0.3]),
        ("factor=1 crop-right=100", [100, 100, 0.5, 0.4, 0.2, 0.3]),
        ("factor=1 video-direction=90r", [100, 200, 0.6, 0.25, 0.3, 0.1]),
        ("factor=1 video-direction=horiz", [200, 100, 0.75, 0.4, 0.1, 0.3]),
        ("width=200 height=200 fit=pad", [200, 200, 0.25, 0.45, 0.1, 0.15]),
    ],
)
def test_a_face_region_moves_with_its_pixels(copy_of, scaler, expected):
    copy = copy_of(photo(xmp(FACE)), f"cudajpegdec ! cudadownscale {scaler}")
    names = ["stDim:w", "stDim:h", "stArea:x", "stArea:y", "stArea:w", "stArea:h"]
    assert numbers(copy, *names) == pytest.approx(expected)


def test_a_face_that_is_cut_off_or_cannot_be_followed_is_left_out(copy_of):
    for elements in ("cudadownscale factor=1 crop-left=100", "videocrop left=10"):
        assert b"Ann" not in copy_of(photo(xmp(FACE)), f"cudajpegdec ! {elements}")


def test_a_panorama_keeps_its_place_on_the_sphere_or_is_none(copy_of):
    copy = copy_of(photo(xmp(PANORAMA)), "cudajpegdec ! cudadownscale factor=2 crop-left=20")
    names = [f"GPano:{name}Pixels" for name in re.findall(r"<GPano:(\w+)Pixels", PANORAMA)]
    assert numbers(copy, *names) == [90, 50, 200, 100, 30, 10]
    assert b"<GPano:" not in copy_of(photo(xmp(PANORAMA)), "cudajpegdec ! cudadownscale video-direction=90r")


@pytest.mark.parametrize(
    ("segments", "in_exif", "size"),
    [
        (xmp("", 'tiff:Orientation="6"'), None, (100, 200)),
        (xmp("<tiff:Orientation> 8 </tiff:Orientation>"), {}, (100, 200)),
        (xmp("", 'tiff:Orientation="6"'), {0x0112: 1}, (200, 100)),
    ],
    ids=["attribute", "element", "exif wins"],
)
def test_an_orientation_in_xmp_counts_where_exif_has_none(copy_of, segments, in_exif, size):
    file = photo(segments) if in_exif is None else photo(segments, exif=exif_with(in_exif))
    copy = copy_of(file, "cudajpegdec auto-orient=true")
    assert (opened(copy).size, numbers(copy, "tiff:Orientation")) == (size, [1])


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "BMP", "bare"])
def test_no_copy_of_the_picture_survives_anywhere(copy_of, kind):
    small, saved = (
        Image.fromarray(np.random.default_rng(1).integers(0, 256, (24, 32, 3), np.uint8)),
        io.BytesIO(),
    )
    saved.write(small.tobytes()) if kind == "bare" else small.save(saved, kind)
    preview = saved.getvalue()

    def resource(number, data):
        return (
            b"8BIM"
            + number.to_bytes(2, "big")
            + b"\0\0"
            + len(data).to_bytes(4, "big")
            + data
            + bytes(len(data) % 2)
        )

    records = b"\x1c\x02\x78\0\x05Hello\x1c\x02\xca" + len(preview).to_bytes(2, "big") + preview
    iptc = (
        b"Photoshop 3.0\0" + resource(0x0404, records) + resource(0x0409, preview) + resource(0x0FA0, preview)
    )
    forms = [preview, base64.b64encode(preview), base64.encodebytes(preview), preview.hex().encode()]
    texts = f"<own:a>{forms[2].decode()}</own:a><own:b>{forms[3].decode()}</own:b><own:title>Kept</own:title>"
    for name, form in {"d": textwrap.fill(forms[1].decode(), 32), "e": preview[:900].hex(" ")}.items():
        texts += f"<own:{name}>{form}</own:{name}>"
    items = "".join(f"<rdf:li>{line}</rdf:li>" for line in forms[2].decode().split())
    texts += f"<own:f><rdf:Seq>{items}</rdf:Seq></own:f>"
    texts += f"<own:g>{escape(base64.b85encode(preview).decode())}</own:g>"
    texts += f"<own:link>https://example.org/{'a-long/path?with=words&amp;' * 9}</own:link>"
    segments = segment(0xED, iptc) + xmp(texts, f'own:c="{forms[1].decode()}"') + segment(0xE5, preview)
    file = photo(segments, exif=exif_with({0xC4A5: preview}, {0x927C: b"Apple iOS\0\0\1MM" + preview}))
    copy = copy_of(file, "cudajpegdec ! cudamask regions=0,0,0.5,0.5")
    assert [index for index, form in enumerate(forms) if form[-200:-160] in copy] == []
    assert set(re.findall(rb"<own:(\w+)", copy)) == {b"title", b"link"}
    assert IptcImagePlugin.getiptcinfo(opened(copy)) == {(2, 120): b"Hello"}
    assert b"Kept" in copy and opened(copy).getexif()[0x010F] == "Acme"
