"""info, decode and encode, against Pillow."""

import importlib.metadata
import io
import sys

import cudaimage
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image, ImageCms, ImageFile, ImageOps
from tensors import opened, photo, saved, scene

FILES = [photo(seed) for seed in range(24)]
PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


def upright(file):
    return ImageOps.exif_transpose(Image.open(io.BytesIO(file))).convert("RGB")


def turned(kind):
    exif = Image.Exif()
    exif[0x0112] = 6
    return saved(Image.fromarray(scene(1)), kind, exif=exif)


def test_the_version_is_the_distributions():
    assert cudaimage.__version__ == importlib.metadata.version("cudaimage")


def test_files_of_every_kind_decode_to_pillows_upright_pixels():
    files = [*FILES, turned("PNG"), turned("WEBP"), saved(opened(FILES[0]).convert("P"), "GIF")]
    for file, image, header in zip(files, cudaimage.decode(files), cudaimage.info(files), strict=True):
        assert_array_equal(image, upright(file))
        assert_array_equal(
            cudaimage.decode(file, "bgr", auto_orient=False), np.array(opened(file))[..., ::-1]
        )
        assert (header[:2], header.stored_size) == (upright(file).size, opened(file).size)


def test_grey_is_the_files_luma():
    picture = Image.open(io.BytesIO(FILES[0]))
    picture.draft("L", picture.size)
    assert_array_equal(cudaimage.decode(FILES[0], "grey"), np.array(picture)[..., None])


def test_info_needs_only_the_header_however_long(tmp_path):
    file = saved(opened(FILES[0]), progressive=True, icc_profile=PROFILE + bytes(300_000))
    (tmp_path / "cut.jpg").write_bytes(file[: file.index(b"\xff\xda") + 30])
    assert cudaimage.info(tmp_path / "cut.jpg") == (*opened(file).size, 1, "jpeg", 3, 8, True)
    assert cudaimage.info(turned("PNG")[:400]) == (70, 90, 6, "png", 3, 8, False)
    assert cudaimage.info(np.zeros((4, 5), np.uint16)) == (5, 4, 1, "array", 1, 16, False)
    with pytest.raises(cudaimage.BadImageError, match=r"input 1, .*none\.jpg: No such file"):
        cudaimage.info([file, tmp_path / "none.jpg"])


def test_a_bad_file_is_named_and_costs_only_its_place(tmp_path):
    (tmp_path / "cut.png").write_bytes(turned("PNG")[:400])
    files = [FILES[0], tmp_path / "cut.png", FILES[0][:-100], b"<html>", FILES[1]]
    with pytest.raises(cudaimage.BadImageError, match=r"input 1, .*cut\.png: Pillow cannot read this PNG"):
        cudaimage.decode(files)
    results = cudaimage.decode(files, on_error="return")
    assert [getattr(result, "index", None) for result in results] == [None, 1, 2, 3, None]
    assert_array_equal(results[4], upright(FILES[1]))
    assert "limit" in cudaimage.decode(turned("PNG"), max_pixels=99, on_error="return").cause


def test_what_decodes_of_a_cut_file_can_be_kept(monkeypatch):
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    file = photo(0, (160, 160))[:-3000]
    image = cudaimage.decode(file, damaged="keep")
    batch = cudaimage.Transform(size=160, damaged="keep", dtype="uint8", layout="nhwc")(file)
    assert "ends before" in image.damage
    for values in (image.numpy(), batch.numpy()[0]):
        differs = (values != np.array(opened(file))).any(-1)
        assert differs.sum() <= 4 * 16 * 16  # around the block in which the file ends
    assert not cudaimage.mask(image, [0, 0, 0.1, 0.1]).numpy().any()


def test_without_pillow_the_error_names_the_format_and_the_cure(monkeypatch):
    file = turned("WEBP")
    monkeypatch.setitem(sys.modules, "PIL", None)
    for call in (cudaimage.decode, cudaimage.info, cudaimage.Transform()):
        with pytest.raises(cudaimage.BadImageError, match="a WebP file needs Pillow: pip install pillow"):
            call(file)


def test_postscript_is_not_run():
    with pytest.raises(cudaimage.BadImageError, match="nor any picture"):
        cudaimage.decode(saved(opened(FILES[0]), "EPS"))


def test_what_is_transparent_turns_white_and_16_bits_are_scaled():
    hidden = Image.new("RGBA", (8, 8), (255, 0, 0, 0))
    for source in (hidden, saved(hidden, "PNG")):
        assert (cudaimage.decode(source).numpy() == 255).all()
    assert (cudaimage.decode(saved(Image.new("I;16", (8, 8), 257 * 60), "PNG")).numpy() == 60).all()


@pytest.mark.parametrize(
    ("ours", "pillows"),
    [
        ({}, {"quality": 85}),
        ({"quality": 50, "subsampling": 444}, {"quality": 50, "subsampling": 0}),
        ({"quality": 95, "progressive": True}, {"quality": 95, "progressive": True}),
    ],
)
def test_encoded_files_have_pillows_pixels(ours, pillows):
    arrays = [scene(seed, (17 + 31 * seed, 90 - 7 * seed)) for seed in range(9)]
    for array, file in zip(arrays, cudaimage.encode(arrays, **ours), strict=True):
        assert_array_equal(opened(file), opened(saved(Image.fromarray(array), **pillows)))
        assert cudaimage.encode(array[..., ::-1], order="bgr", **ours) == file


def test_perceptual_files_are_smaller():
    ours, plain = (cudaimage.encode(scene(0, (320, 240)), tune=tune) for tune in ("perceptual", "libjpeg"))
    assert len(ours) < 0.95 * len(plain)
    assert np.abs(np.asarray(opened(ours), int) - np.asarray(opened(plain))).mean() < 6


def test_a_limit_on_the_size_holds_or_is_an_error():
    assert len(cudaimage.encode(scene(0), max_frame_bytes=2000)) <= 2000 < len(cudaimage.encode(scene(0)))
    with pytest.raises(ValueError, match="input 0: .*not encoded"):
        cudaimage.encode([scene(0)], max_frame_bytes=20)


@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
def test_the_colour_profile_stays_with_the_picture(kind):
    image = cudaimage.decode(saved(opened(FILES[0]), kind, icc_profile=PROFILE))
    small = cudaimage.resize(cudaimage.median(image), 20)
    assert Image.open(io.BytesIO(cudaimage.encode(small))).info["icc_profile"] == PROFILE
    assert "icc_profile" not in Image.open(io.BytesIO(cudaimage.encode(small, metadata="none"))).info
