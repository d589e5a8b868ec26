"""No picture of a stream is lost on its way into a file."""

import numpy as np
import pytest
from footage import FRAMES, clip, scene, to_jpeg, to_pixels
from host import require_elements
from launch import launch
from PIL import Image, ImageOps

SOI = b"\xff\xd8\xff"
SOURCES = {
    "file": "filesrc location=clip.mjpeg",
    "one buffer": "filesrc location=clip.mjpeg blocksize=9999999",
    "parser": "filesrc location=clip.mjpeg ! jpegparse",
    "multipart": "filesrc location=clip.multipart ! multipartdemux",
    "pipe": "fdsrc",
    "files": "multifilesrc location=%d.jpg caps=image/jpeg",
}


@pytest.mark.parametrize("muxer", ["matroskamux", "avimux", "qtmux"])
@pytest.mark.parametrize("source", SOURCES)
def test_mjpeg_without_times_is_recorded_whole_at_30_frames_a_second(tmp_path, source, muxer):
    require_elements("jpegparse", muxer)
    frames = clip()
    for index, frame in enumerate(frames):
        (tmp_path / f"{index}.jpg").write_bytes(frame)
    (tmp_path / "clip.mjpeg").write_bytes(b"".join(frames))
    parts = [b"--edge\r\nContent-Type: image/jpeg\r\n\r\n" + frame + b"\r\n" for frame in frames]
    (tmp_path / "clip.multipart").write_bytes(b"".join(parts) + b"--edge--\r\n")
    line = f"-v {SOURCES[source]} ! cudajpegdec ! cudajpegenc ! identity silent=false"
    line += f" ! {muxer} ! filesink location=out"
    log = launch(line, tmp_path, stdin=b"".join(frames))
    assert (tmp_path / "out").read_bytes().count(SOI) == FRAMES
    assert "pts: 0:00:00.366666666" in log


@pytest.mark.parametrize("source", ["fdsrc", "fdsrc do-timestamp=true ! multipartdemux"])
def test_a_piped_camera_with_exif_is_recorded_whole(tmp_path, source):
    exif = Image.Exif()
    exif[0x010F] = "Acme"
    head = b"--edge\r\nContent-Type: image/jpeg\r\n\r\n"
    stream = b"".join(head + to_jpeg(scene(number), exif=exif) + b"\r\n" for number in range(FRAMES)) + head
    launch(f"{source} ! cudajpegdec ! cudajpegenc ! avimux ! filesink location=out", tmp_path, stdin=stream)
    assert (tmp_path / "out").read_bytes().count(SOI) == FRAMES


def test_a_display_gets_an_untimed_camera_as_it_comes(tmp_path):
    line = "-v fdsrc ! cudajpegdec ! fakesink sync=true silent=false"
    assert launch(line, tmp_path, stdin=b"".join(clip())).count("pts: none") >= FRAMES - 1


def test_one_photo_stays_a_still(tmp_path):
    (tmp_path / "in.jpg").write_bytes(clip()[0])
    assert "framerate=(fraction)0/1" in launch(
        "-v filesrc location=in.jpg ! cudajpegdec ! fakesink", tmp_path
    )


def decoded(files, folder):
    """The pictures of a stream of these files, and whether previews were warned of."""
    (folder / "in").write_bytes(b"".join(files))
    log = launch("filesrc location=in ! cudajpegdec ! cudajpegenc ! filesink location=out", folder)
    return [
        to_pixels(SOI + file).shape[1::-1] for file in (folder / "out").read_bytes().split(SOI)[1:]
    ], "preview" in log


def test_a_smaller_picture_after_a_photo_is_a_preview_only_if_it_shows_the_photo(tmp_path):
    whole, exif = Image.fromarray(scene(3, 640, 360)), Image.Exif()
    exif[0x010F] = "Acme"
    photo = to_jpeg(np.asarray(whole), exif=exif)
    previews = [
        to_jpeg(np.asarray(picture), quality=60)
        for picture in (whole.reduce(2), ImageOps.pad(whole, (160, 120)))
    ]
    sizes = [(320, 180), (160, 120), (64, 48)]
    others = [to_jpeg(scene(9, *size)[::-1]) for size in sizes]
    assert decoded([photo, *previews], tmp_path) == ([(640, 360)], True)
    assert decoded([photo, others[2]], tmp_path) == ([(640, 360)], True)
    assert decoded([photo, *others], tmp_path) == ([(640, 360), *sizes], False)
    assert decoded([photo, *[previews[0]] * 3], tmp_path) == ([(640, 360), *[(320, 180)] * 3], False)


@pytest.mark.parametrize("video_format", ["Y444", "Y41B", "GRAY8"])
def test_rtp_carries_the_frames_of_any_format(tmp_path, video_format):
    launch(
        f"videotestsrc num-buffers=3 ! video/x-raw,format={video_format} ! cudajpegenc ! rtpjpegpay"
        " ! rtpjpegdepay ! multifilesink location=%d.jpg",
        tmp_path,
    )
    assert [to_pixels(path.read_bytes()).shape for path in tmp_path.iterdir()] == [(240, 320, 3)] * 3
