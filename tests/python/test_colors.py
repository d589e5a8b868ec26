"""A photo comes out looking as it went in. LittleCMS, through Pillow, says how it looks."""

import subprocess

import numpy as np
import pytest
from footage import scene
from host import require_elements
from launch import launch, read_raw
from PIL import Image, ImageCms
from profiles import ADOBE_RGB, PRO_PHOTO, as_seen, grey_profile, grid_profile, matrix_profile

WIDTH, HEIGHT = 203, 77
WIDE = matrix_profile(PRO_PHOTO, 1.8)


def save_noise(path, mode, **options):
    noise = np.random.default_rng(1).integers(0, 256, (HEIGHT, WIDTH, len(mode)), np.uint8)
    Image.frombytes(mode, (WIDTH, HEIGHT), noise.tobytes()).save(path, quality=95, **options)
    return Image.open(path)


def decode(path, properties="", log=False):
    output = path.with_suffix(".rgb")
    line = f"filesrc location={path} ! cudajpegdec {properties} ! video/x-raw,format=RGB"
    line += f" ! filesink location={output}"
    messages = subprocess.run(["gst-launch-1.0", *line.split()], capture_output=True, text=True, check=True)
    pixels = read_raw(output, "RGB", WIDTH, HEIGHT)
    return (pixels, messages.stdout + messages.stderr) if log else pixels


def recompress(path, between):
    output = path.with_name("out.jpg")
    launch(f"filesrc location={path} ! {between} quality=100 ! filesink location={output}")
    return Image.open(output)


@pytest.mark.parametrize(
    ("mode", "icc_profile", "options"),
    [
        ("RGB", WIDE, {"subsampling": 0}),
        ("RGB", matrix_profile(ADOBE_RGB, 2.2), {"progressive": True}),
        ("RGB", grid_profile(b"RGB "), {"subsampling": 0}),
        ("L", grey_profile(1.4), {}),
    ],
    ids=["wide", "adobe", "grid", "grey"],
)
def test_to_srgb_is_within_two_of_littlecms(tmp_path, mode, icc_profile, options):
    photo = save_noise(tmp_path / "in.jpg", mode, icc_profile=icc_profile, **options)
    assert np.abs(decode(tmp_path / "in.jpg", "to-srgb=true") - as_seen(photo)).max() <= 2
    assert np.array_equal(decode(tmp_path / "in.jpg"), photo.convert("RGB"))


def test_an_srgb_profile_changes_no_pixel(tmp_path):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    photo = save_noise(tmp_path / "in.jpg", "RGB", icc_profile=srgb)
    assert np.array_equal(decode(tmp_path / "in.jpg", "to-srgb=true"), photo)


def test_inks_go_through_their_profile(tmp_path):
    photo = save_noise(tmp_path / "in.jpg", "CMYK", icc_profile=grid_profile(b"CMYK"))
    assert np.abs(decode(tmp_path / "in.jpg") - as_seen(photo)).mean() < 1
    # The same samples, called YCCK.
    data = bytearray((tmp_path / "in.jpg").read_bytes())
    data[data.index(b"Adobe") + 11] = 2
    (tmp_path / "ycck.jpg").write_bytes(data)
    assert np.abs(decode(tmp_path / "ycck.jpg") - as_seen(Image.open(tmp_path / "ycck.jpg"))).mean() < 1


def test_a_broken_profile_gives_one_warning_and_the_unconverted_picture(tmp_path):
    photo = save_noise(tmp_path / "one.jpg", "RGB", icc_profile=WIDE[:200])
    (tmp_path / "in.jpg").write_bytes((tmp_path / "one.jpg").read_bytes())
    pixels, log = decode(tmp_path / "in.jpg", "to-srgb=true", log=True)
    assert np.array_equal(pixels, photo)
    assert log.count("colours are not converted") == 1


@pytest.mark.parametrize(
    ("mode", "icc_profile", "between", "keeps_a_profile"),
    [
        ("RGB", WIDE, "cudajpegdec ! cudajpegenc", True),
        ("RGB", WIDE, "cudajpegdec to-srgb=true ! cudajpegenc", False),
        ("CMYK", grid_profile(b"CMYK"), "cudajpegdec ! cudajpegenc", False),
        ("L", grey_profile(1.2), "cudajpegdec ! cudajpegenc subsampling=420", True),
        ("L", grey_profile(1.2), "cudajpegdec to-srgb=true ! cudajpegenc", False),
        ("RGB", matrix_profile(PRO_PHOTO, 1.2), "cudajpegdec ! video/x-raw,format=GRAY8 ! cudajpegenc", True),
    ],
    ids=["kept", "converted", "inks", "grey as colour", "converted grey", "colour as grey"],
)
def test_a_copy_looks_like_the_photo(tmp_path, mode, icc_profile, between, keeps_a_profile):
    colour = (90, 90, 90) if "GRAY8" in between else (120, 90, 70)
    Image.new("RGB", (32, 32), colour).convert(mode).save(tmp_path / "in.jpg", icc_profile=icc_profile)
    copy = recompress(tmp_path / "in.jpg", between)
    assert ("icc_profile" in copy.info) == keeps_a_profile
    assert np.abs(as_seen(copy) - as_seen(Image.open(tmp_path / "in.jpg"))).max() <= 3


@pytest.mark.parametrize("decoder", ["cudajpegdec", "cudajpegdec to-srgb=true"])
def test_adobe_rgb_by_exif_alone(tmp_path, decoder):
    def directory(*entries):
        return bytes([0, len(entries)]) + b"".join(bytes.fromhex(entry) for entry in entries) + bytes(4)

    exif = b"Exif\0\0MM\0*\0\0\0\x08" + directory("8769 0004 00000001 0000001a")
    exif += directory("a001 0003 00000001 ffff0000", "a005 0004 00000001 00000038")
    exif += directory("0001 0002 00000004 52303300")
    Image.new("RGB", (32, 32), (60, 160, 70)).save(tmp_path / "in.jpg", exif=exif)
    copy = recompress(tmp_path / "in.jpg", f"{decoder} ! cudajpegenc metadata=all")
    wanted = as_seen(Image.open(tmp_path / "in.jpg"), matrix_profile(ADOBE_RGB, 2.2))
    assert np.abs(as_seen(copy) - wanted).max() <= 4
    assert copy.getexif().get_ifd(0x8769)[0xA001] == (1 if "srgb" in decoder else 0xFFFF)


@pytest.mark.parametrize("to_adobe", [False, True])
def test_the_profile_written_after_lcms_is_the_one_that_it_converted_to(tmp_path, to_adobe):
    require_elements("lcms")
    adobe = matrix_profile(ADOBE_RGB, 2.2)
    (tmp_path / "wide.icc").write_bytes(WIDE)
    (tmp_path / "adobe.icc").write_bytes(adobe)
    Image.new("RGB", (32, 32), (120, 90, 70)).save(tmp_path / "in.jpg", icc_profile=WIDE)
    lcms = f"lcms input-profile={tmp_path}/wide.icc" + f" dest-profile={tmp_path}/adobe.icc" * to_adobe
    copy = recompress(tmp_path / "in.jpg", f"cudajpegdec ! {lcms} ! queue ! cudajpegenc")
    assert copy.info.get("icc_profile") == (adobe if to_adobe else None)
    assert np.abs(as_seen(copy) - as_seen(Image.open(tmp_path / "in.jpg"))).max() <= 3


def test_a_containers_colorimetry_counts_only_on_request(tmp_path):
    pixels = scene(1, WIDTH, HEIGHT)
    luma = pixels @ np.array([0.2126, 0.7152, 0.0722])
    planes = [
        16 + luma * 219 / 255,
        128 + (pixels[..., 2] - luma) / 1.8556 * 224 / 255,
        128 + (pixels[..., 0] - luma) / 1.5748 * 224 / 255,
    ]
    samples = np.stack(planes, -1).round().astype(np.uint8).tobytes()
    Image.frombytes("YCbCr", (WIDTH, HEIGHT), samples).save(tmp_path / "in.jpg", quality=100, subsampling=0)
    for trust in ("true", "false"):
        line = (
            "multifilesrc location=in.jpg num-buffers=1 caps=image/jpeg,colorimetry=bt709"
            f" ! cudajpegdec trust-colorimetry={trust} ! video/x-raw,format=RGB ! filesink location=out.rgb"
        )
        result = subprocess.run(
            ["gst-launch-1.0", *line.split()], cwd=tmp_path, capture_output=True, text=True, check=True
        )
        wanted = pixels if trust == "true" else Image.open(tmp_path / "in.jpg")
        assert (
            np.abs(read_raw(tmp_path / "out.rgb", "RGB", WIDTH, HEIGHT) - np.asarray(wanted, int)).max() <= 6
        )
        assert (result.stdout + result.stderr).count("trust-colorimetry=true") == (trust == "false")


def test_a_sink_may_list_colorimetries_for_jpeg(tmp_path):
    launch(
        "videotestsrc num-buffers=1 pattern=white ! video/x-raw,format=I420,colorimetry=bt709 ! cudajpegenc"
        " ! image/jpeg,colorimetry={2:4:7:1,bt2020} ! filesink location=out.jpg",
        cwd=tmp_path,
    )
    assert np.asarray(Image.open(tmp_path / "out.jpg")).min() >= 254


@pytest.mark.parametrize("scaler", ["", "cudadownscale factor=2 !"])
@pytest.mark.parametrize(
    ("setting", "color"), [("", (255, 255, 255)), ("background=0xff2040c0", (32, 64, 192))]
)
def test_hidden_colour_is_not_encoded(tmp_path, scaler, setting, color):
    launch(
        "videotestsrc num-buffers=1 pattern=solid-color foreground-color=0x00ff0000 ! video/x-raw,format=BGRA"
        f" ! {scaler} cudajpegenc {setting} ! filesink location=out.jpg",
        tmp_path,
    )
    assert np.abs(np.asarray(Image.open(tmp_path / "out.jpg"), int) - color).max() <= 2
