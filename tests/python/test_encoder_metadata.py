"""What travels from a photograph to cudajpegenc's file, as Pillow reads it."""

from launch import launch
from PIL import Image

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
