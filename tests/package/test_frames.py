import io
import itertools
import time

import cudaimage
import numpy as np
import pytest
from PIL import Image
from tensors import USUAL, expected_batch, photo


def test_jpeg_frames_give_the_batches_of_their_files(tmp_path):
    files = [photo(seed) for seed in range(5)]
    for index, file in enumerate(files):
        (tmp_path / f"{index}.jpg").write_bytes(file)
    batches = list(
        cudaimage.frames(
            f"multifilesrc location={tmp_path}/%d.jpg ! image/jpeg,framerate=1/1", batch=2, **USUAL
        )
    )
    assert [len(batch) for batch in batches] == [2, 2, 1]
    np.testing.assert_array_equal(np.concatenate(batches), expected_batch(files, **USUAL))


def frames_of(contents, folder, source="filesrc", **options):
    (folder / "clip").write_bytes(contents)
    return list(
        cudaimage.frames(source.replace("filesrc", f"filesrc location={folder}/clip"), **USUAL | options)
    )


@pytest.mark.parametrize(
    "source", ["filesrc", "filesrc blocksize=7 ! image/jpeg", "filesrc blocksize=999999 ! queue ! image/jpeg"]
)
def test_a_stream_of_bytes_is_cut_into_its_frames(source, tmp_path):
    files = [photo(seed) for seed in range(12)]
    batches = frames_of(b"--boundary\r\n\r\n".join(files), tmp_path, source, batch=5)
    np.testing.assert_array_equal(np.concatenate(batches), expected_batch(files, **USUAL))


def test_a_cut_frame_of_a_stream_costs_only_its_slot(tmp_path):
    files = [photo(seed, (120, 90)) for seed in (0, 6, 12, 18)]
    stream = b"".join([files[0], files[1][:-300], files[2], files[3][:-300]])
    (batch,) = frames_of(stream, tmp_path, batch=9, on_error="zero")
    assert (len(batch), list(batch.errors)) == (4, [1, 3])
    np.testing.assert_array_equal(batch.numpy()[::2], expected_batch(files[::2], **USUAL))


def test_a_preview_after_a_photo_is_left_out_with_a_warning(tmp_path):
    picture = Image.open(io.BytesIO(photo(0, (40, 30)))).resize((1600, 1200), Image.BICUBIC)
    whole, preview = io.BytesIO(), io.BytesIO()
    picture.save(whole, "JPEG", exif=Image.open(io.BytesIO(photo(0))).getexif())
    picture.reduce(5).save(preview, "JPEG")
    with pytest.warns(RuntimeWarning, match="1 preview"):
        assert len(frames_of(whole.getvalue() + preview.getvalue(), tmp_path)) == 1
    assert len(frames_of(whole.getvalue() + photo(6, (320, 240)), tmp_path)) == 2


def test_bytes_without_a_picture_are_a_bad_file(tmp_path):
    with pytest.raises(cudaimage.BadImageError, match="not a JPEG"):
        frames_of(b"text" * 5000, tmp_path)


def test_raw_frames():
    line = "videotestsrc num-buffers=2 pattern=solid-color foreground-color=0xff102030"
    line += " ! video/x-raw,width=37,height=21"
    (batch,) = cudaimage.frames(line, batch=2, layout="nhwc", **USUAL)
    assert (batch.numpy() == (0x10, 0x20, 0x30)).all()
    assert batch.geometry[1][:2] == (37, 21)


def timestamps_of_a_slow_reader(line, **options):
    stamps = []
    for batch in itertools.islice(cudaimage.frames(line, **options), 4):
        stamps.append(batch.timestamps)
        time.sleep(0.4)
    return np.array(stamps)


CAMERA = "videotestsrc is-live=true ! video/x-raw,framerate=50/1,width=64,height=48"
AS_BYTES = " ! jpegenc ! capssetter replace=true join=false caps=image/jpeg"


@pytest.mark.parametrize(("end", "batch"), [("", 1), (" ! jpegenc", 3), (AS_BYTES, 1)])
def test_a_slow_reader_of_a_live_source_gets_its_newest_frames(end, batch):
    stamps = timestamps_of_a_slow_reader(CAMERA + end, batch=batch)
    assert stamps[-1, 0] - stamps[0, 0] > 0.6  # or else 9 frames at most
    assert (np.diff(stamps.ravel()) > 0).all()


@pytest.mark.parametrize(("line", "latest"), [(CAMERA, False), (CAMERA.replace("true", "false"), True)])
def test_no_frame_is_dropped_otherwise(line, latest):
    np.testing.assert_allclose(
        np.diff(timestamps_of_a_slow_reader(line, latest=latest)[:, 0]), 0.02, atol=1e-6
    )


def test_a_stream_without_times_has_30_frames_a_second(tmp_path):
    (batch,) = frames_of(photo(0) * 3, tmp_path, batch=3)
    assert batch.timestamps == [0, 1 / 30, 2 / 30]


def test_a_slow_camera_gives_unfilled_batches():
    batches = cudaimage.frames(
        "videotestsrc is-live=true ! video/x-raw,framerate=5/1 ! jpegenc", batch=500, batch_timeout=0.05
    )
    assert 1 <= len(next(batches)) < 500


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("nosuchsrc", "nosuchsrc"),
        ("filesrc location=/missing.jpg", "not found"),
        ("videotestsrc ! video/x-raw,format=I420", "End the line in image/jpeg"),
    ],
)
def test_errors_name_their_cause(line, message):
    with pytest.raises(cudaimage.PipelineError, match=message):
        next(cudaimage.frames(line))
