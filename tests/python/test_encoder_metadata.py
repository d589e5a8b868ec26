"""What travels from a photograph to cudajpegenc's file, as Pillow reads it."""

from xml.etree import ElementTree

import pytest
from host import require_elements
from jpeg_segments import XMP, directory, jpeg_of, segment
from launch import launch
from PIL import Image, IptcImagePlugin

ORIENTATION = 0x0112


def test_each_photo_keeps_its_own_orientation_and_profile(tmp_path):
    orientations = [6, None, 2, 3, 4, 5, 7, 8, 1]
    profiles = [bytes(range(index, 200)) * 500 if index % 2 == 0 else None for index in range(9)]
    for index, (orientation, profile) in enumerate(zip(orientations, profiles, strict=True)):
        exif = Image.Exif()
        exif[0x010F] = "A camera maker"
        if orientation:
            exif[ORIENTATION] = orientation
        Image.new("RGB", (48, 32), "teal").save(tmp_path / f"in{index}.jpg", exif=exif, icc_profile=profile)

    source = "multifilesrc location=in%d.jpg caps=image/jpeg,framerate=25/1"
    launch(
        f"{source} ! cudajpegdec ! cudamedian ! queue ! cudajpegenc ! multifilesink location=kept%d.jpg"
        f" {source} ! cudajpegdec auto-orient=true ! cudajpegenc ! multifilesink location=turned%d.jpg",
        cwd=tmp_path,
    )

    for index, (orientation, profile) in enumerate(zip(orientations, profiles, strict=True)):
        kept, turned = (Image.open(tmp_path / f"{name}{index}.jpg") for name in ("kept", "turned"))
        assert dict(kept.getexif()) == ({} if orientation in (None, 1) else {ORIENTATION: orientation})
        assert dict(turned.getexif()) == {}
        assert kept.info.get("icc_profile") == turned.info.get("icc_profile") == profile


def test_an_injected_tag_and_the_pixel_aspect_ratio_are_written(tmp_path):
    launch(
        "videotestsrc num-buffers=1 ! video/x-raw,pixel-aspect-ratio=16/11"
        " ! taginject tags=image-orientation=rotate-270 ! cudajpegenc ! filesink location=out.jpg",
        cwd=tmp_path,
    )
    written = Image.open(tmp_path / "out.jpg")
    assert written.getexif()[ORIENTATION] == 8
    assert (written.info["jfif_unit"], written.info["jfif_density"]) == (0, (16, 11))


@pytest.fixture
def camera_photo(tmp_path):
    """48x32, to be turned, with a maker, a position, a caption, two thumbnails and an index of previews."""
    thumbnail = jpeg_of(8, 8)
    tiff = b"MM\0*\0\0\0\x08" + directory(
        "010f 0002 00000004 41636d00",
        "0112 0003 00000001 00060000",
        "8769 0004 00000001 0000003e",
        "8825 0004 00000001 0000005c",
        after=0x6E,
    )
    tiff += directory("a002 0003 00000001 00300000", "a003 0004 00000001 00000020")
    tiff += directory("0001 0002 00000002 4e000000")
    tiff += directory("0201 0004 00000001 0000008c", f"0202 0004 00000001 {len(thumbnail):08x}") + thumbnail
    xmp = (
        '<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?><x:xmpmeta xmlns:x="x"><d xmlns:tiff="t"'
        ' xmlns:exif="e" xmlns:xmp="p" xmlns:GCamera="g" tiff:Orientation="6" GCamera:MotionPhoto="1">'
        "<exif:PixelXDimension>48</exif:PixelXDimension><title>Tom &amp; Jürgen</title>"
        '<xmp:Thumbnails><image>AAAA</image></xmp:Thumbnails></d></x:xmpmeta>  <?xpacket end="w"?>'
    )
    resources = (
        b"8BIM\x04\x0c\0\0" + len(thumbnail).to_bytes(4, "big") + thumbnail + bytes(len(thumbnail) % 2)
    )
    resources += b"8BIM\x04\x04\0\0\0\0\0\x0a\x1c\x02\x78\0\x05Hello"
    segments = segment(0xE1, b"Exif\0\0" + tiff) + segment(0xE1, XMP + xmp.encode())
    segments += segment(0xE2, b"MPF\0MM") + segment(0xED, b"Photoshop 3.0\0" + resources)
    (tmp_path / "in.jpg").write_bytes(b"\xff\xd8" + segments + jpeg_of(48, 32)[2:])

    def through(elements):
        launch(f"filesrc location=in.jpg ! {elements} ! filesink location=out.jpg", cwd=tmp_path)
        return Image.open(tmp_path / "out.jpg"), (tmp_path / "out.jpg").read_bytes()

    return through


def test_all_metadata_is_true_of_the_new_picture(camera_photo):
    copy, data = camera_photo("cudajpegdec auto-orient=true ! cudadownscale ! cudajpegenc metadata=all")
    exif = copy.getexif()
    assert (copy.size, exif[0x010F], exif[ORIENTATION]) == ((16, 24), "Acm", 1)
    assert exif.get_ifd(0x8769) == {0xA002: 16, 0xA003: 24}
    assert exif.get_ifd(0x8825) == {1: "N"}
    assert IptcImagePlugin.getiptcinfo(copy) == {(2, 120): b"Hello"}
    (packet,) = [payload for _, payload in copy.applist if payload.startswith(XMP)]
    description = ElementTree.fromstring(packet.removeprefix(XMP))[0]
    assert description.attrib == {"{t}Orientation": "1"}
    assert [child.text for child in description] == ["16", "Tom & Jürgen"]
    assert data.count(b"\xff\xd8") == 1
    assert b"MPF" not in data


def test_by_default_only_what_the_picture_needs_is_written(camera_photo):
    copy, _ = camera_photo("cudajpegdec ! cudajpegenc")
    assert dict(copy.getexif()) == {ORIENTATION: 6}
    assert [name for name, _ in copy.applist] == ["APP0", "APP1"]
    copy, _ = camera_photo("cudajpegdec ! cudajpegenc metadata=all ! cudajpegdec ! cudajpegenc metadata=none")
    assert [name for name, _ in copy.applist] == ["APP0"]


def test_a_parsers_orientation_does_not_outlive_the_turn(camera_photo, tmp_path):
    require_elements("jpegparse")
    for tags in ("jpegparse", "taginject tags=image-orientation=rotate-90"):
        copy, _ = camera_photo(f"{tags} ! cudajpegdec auto-orient=true ! cudajpegenc")
        assert (copy.size, dict(copy.getexif())) == ((32, 48), {})
        log = launch(
            f"-t filesrc location=in.jpg ! {tags} ! cudajpegdec auto-orient=true ! fakesink", cwd=tmp_path
        )
        assert "rotate-90" not in log


def test_videoflip_does_not_leave_the_photo_to_be_turned_twice(camera_photo):
    require_elements("videoflip")
    copy, _ = camera_photo("cudajpegdec ! videoflip video-direction=auto ! cudajpegenc")
    assert (copy.size, dict(copy.getexif())) == ((32, 48), {})


def test_a_full_xmp_packet_still_fits(tmp_path):
    packet = b'<a note="two&#xA;lines">' + b"<b/>" * 9000 + b'"' * 20000 + b"</a>"
    (tmp_path / "in.jpg").write_bytes(b"\xff\xd8" + segment(0xE1, XMP + packet) + jpeg_of(8, 8)[2:])
    launch(
        "filesrc location=in.jpg ! cudajpegdec ! cudajpegenc metadata=all ! filesink location=out.jpg",
        cwd=tmp_path,
    )
    written = Image.open(tmp_path / "out.jpg").app["APP1"].removeprefix(XMP)
    assert ElementTree.canonicalize(written.decode()) == ElementTree.canonicalize(packet.decode())
