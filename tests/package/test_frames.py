import cudaimage
import numpy as np
import pytest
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


def test_raw_frames():
    line = "videotestsrc num-buffers=2 pattern=solid-color foreground-color=0xff102030"
    line += " ! video/x-raw,width=37,height=21"
    (batch,) = cudaimage.frames(line, batch=2, layout="nhwc", **USUAL)
    assert (batch.numpy() == (0x10, 0x20, 0x30)).all()
    assert batch.geometry[1][:2] == (37, 21)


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
