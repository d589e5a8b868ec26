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


def test_rights_of_a_photo_that_names_none_are_no_metadata(camera_photo):
    line = "cudajpegdec auto-orient=true ! cudajpegenc"
    assert camera_photo(f"{line} metadata=rights")[1] == camera_photo(line)[1]


def test_rights_keep_the_author_and_the_copyright_and_no_place(tmp_path):
    exif = Image.Exif()
    exif.update({0x013B: "Author", 0x8298: "Owner", 0x010E: "At Lisbon", ORIENTATION: 3, 0x8825: {1: "N"}})
    rdf, dc = "http://www.w3.org/1999/02/22-rdf-syntax-ns#", "http://purl.org/dc/elements/1.1/"
    xmp = (
        f'<x:xmpmeta xmlns:x="adobe:ns:meta/"><r:RDF xmlns:r="{rdf}"><r:Description r:about="Lisbon.jpg"'
        f' xmlns:d="{dc}" xmlns:e="http://ns.adobe.com/exif/1.0/" xmlns:m="http://ns.adobe.com/xap/1.0/mm/"'
        ' e:GPSLatitude="38,42N"><d:creator><r:Seq><r:li>Jürgen</r:li></r:Seq></d:creator>'
        '<d:rights><r:Alt><r:li xml:lang="x-default">© Tom</r:li></r:Alt></d:rights>'
        "<d:subject><r:Bag><r:li>Lisbon</r:li></r:Bag></d:subject>"
        "<m:Pantry><r:Description><d:creator>Another</d:creator></r:Description></m:Pantry>"
        "</r:Description></r:RDF></x:xmpmeta>"
    )
    iptc = b"\x1c\x02\x50\0\x03Ann\x1c\x02\x5a\0\x06Lisbon\x1c\x02\x74\0\x03Bob\0"
    segments = segment(0xE1, exif.tobytes()) + segment(0xE1, XMP + xmp.encode())
    segments += segment(0xED, b"Photoshop 3.0\08BIM\x04\x04\0\0" + len(iptc).to_bytes(4, "big") + iptc)
    (tmp_path / "in.jpg").write_bytes(b"\xff\xd8" + segments + jpeg_of(48, 32)[2:])

    launch(
        "filesrc location=in.jpg ! cudajpegdec ! cudajpegenc metadata=rights ! filesink location=out.jpg",
        cwd=tmp_path,
    )

    copy, data = Image.open(tmp_path / "out.jpg"), (tmp_path / "out.jpg").read_bytes()
    assert dict(copy.getexif()) == {0x013B: "Author", 0x8298: "Owner", ORIENTATION: 3}
    assert IptcImagePlugin.getiptcinfo(copy) == {(2, 80): b"Ann", (2, 116): b"Bob"}
    (packet,) = [payload[len(XMP) :] for _, payload in copy.applist if payload.startswith(XMP)]
    description = ElementTree.fromstring(packet).find(f".//{{{rdf}}}Description")
    assert {one.tag: "".join(one.itertext()) for one in description} == {
        f"{{{dc}}}creator": "Jürgen",
        f"{{{dc}}}rights": "© Tom",
    }
    assert b"Lisbon" not in data and b"GPS" not in data and b"exif/1.0" not in data
