"""The filters against OpenCV, Pillow and NumPy, on arrays of any kind."""

import gc
from concurrent.futures import ThreadPoolExecutor

import cudaimage
import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from tensors import scene

PICTURE = scene(0)
VIEWS = {
    "whole": lambda array: array,
    "part": lambda array: array[3:50, 5:61],
    "steps": lambda array: array[::3, ::2],
    "one channel": lambda array: array[:, :, 1],
    "turned": lambda array: array.swapaxes(0, 1),
}


def median_of(array, side=3):
    return cv2.medianBlur(np.ascontiguousarray(array), side)


@pytest.mark.parametrize("view", [*VIEWS.values(), lambda array: array[::-1, ::-1, ::-1]])
def test_host_arrays_of_any_strides(view):
    assert_array_equal(cudaimage.median(view(PICTURE), 2), median_of(view(PICTURE), 5))


@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
def test_tensors_of_any_strides_on_the_results_device(view):
    torch = pytest.importorskip("torch")
    packed = torch.from_dlpack(cudaimage.decode(PICTURE))
    planar = packed.permute(2, 0, 1).contiguous().permute(1, 2, 0)
    for image in cudaimage.median([view(packed), view(planar), view(packed.cpu())]):
        result = torch.from_dlpack(image)
        assert result.device == packed.device
        assert_array_equal(result.cpu(), median_of(view(PICTURE)))
        assert torch.from_dlpack(image.__dlpack__(copy=True)).is_contiguous()
        assert_array_equal(np.from_dlpack(image, device="cpu"), result.cpu())


def test_it_waits_for_the_producers_stream(torch_on_gpu):
    torch = torch_on_gpu
    source = torch.from_numpy(PICTURE).cuda()
    targets = [torch.zeros_like(source) for _ in range(3)]
    cudaimage.median(targets)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(200_000_000)
        for target in targets:
            target.copy_(source)
        for image in cudaimage.median(targets):
            assert_array_equal(image, median_of(PICTURE))
    with pytest.raises(ValueError, match='needs device="cuda:0"'):
        cudaimage.median(source, device="cpu")


def test_a_result_outlives_its_input_and_its_handle():
    array = PICTURE.copy()
    shared = np.from_dlpack(cudaimage.median(array, 0, device="cpu"))
    array[...] = 0
    gc.collect()
    cudaimage.median([array] * 4, device="cpu")
    assert_array_equal(shared, PICTURE)


def test_a_list_may_mix_sizes_depths_and_kinds_and_threads_may_share_it():
    deep = PICTURE[..., 0].astype(np.uint16) * 250
    with_alpha = np.dstack([scene(2, (33, 9)), scene(3, (33, 9))[..., 0]])
    arrays = [PICTURE, deep, with_alpha, scene(4), scene(5)]
    sources = [*arrays[:3], Image.fromarray(arrays[3]), cudaimage.decode(arrays[4], device="cpu")]
    device = cudaimage.decode(PICTURE).device
    with ThreadPoolExecutor(4) as pool:
        for images in pool.map(lambda _: cudaimage.median(sources, device=device), range(12)):
            for image, array in zip(images, arrays, strict=True):
                assert (image.dtype, image.device) == (array.dtype, device)
                assert_array_equal(image, median_of(array))
    assert cudaimage.median([]) == []


def test_resize():
    for size in [(31, 50), (200, 90)]:
        expected = Image.fromarray(PICTURE).resize(size, Image.LANCZOS)
        assert_allclose(cudaimage.resize(PICTURE, size, method=Image.Resampling.LANCZOS), expected, atol=1)
    assert (
        cudaimage.resize(PICTURE, width=45).shape == cudaimage.resize(PICTURE, factor=2).shape == (35, 45, 3)
    )
    assert cudaimage.resize(PICTURE, 18, fit="contain").shape == (14, 18, 3)
    turned = cudaimage.resize(PICTURE, crop_left=7, crop_bottom=10, video_direction="90r")
    assert_array_equal(turned, np.rot90(PICTURE[:-10, 7:], -1))
    padded = cudaimage.resize(PICTURE, (90, 200), fit="pad", bar_color=(1, 2, 3), order="bgr")
    assert padded.numpy()[0, 0].tolist() == [3, 2, 1]


def test_bilateral():
    expected = cv2.bilateralFilter(PICTURE, 7, 40, 2)
    assert_allclose(cudaimage.bilateral(PICTURE, 3, sigma_color=40, sigma_space=2), expected, atol=1)


def test_a_map_is_smoothed_along_its_guides_edges_and_its_holes_are_filled():
    guide = np.zeros((20, 20, 3), np.uint8)
    guide[:, 10:] = 255
    clean = np.where(guide[..., 0], 9, 2).astype(np.float32)
    depth = clean.copy()
    depth[5, 9] = depth[7, 10] = np.nan
    assert_allclose(cudaimage.joint_bilateral(depth, guide, fill_holes=True), clean, atol=1e-3)
    with pytest.raises(ValueError, match="1 guides for 2"):
        cudaimage.joint_bilateral([depth, depth], guide)


def test_mask():
    expected = PICTURE.copy()
    expected[:35, 45:] = expected[60:, :11] = (9, 8, 7)
    for regions in ([(0.5, 0, 0.5, 0.5)], "0.5, 0, 0.5, 0.5"):
        masked = cudaimage.mask(PICTURE, regions, boxes=[(-5, 60.9, 10.1, 999)], color=(9, 8, 7))
        assert_array_equal(masked, expected)
    assert_array_equal(cudaimage.mask(PICTURE, boxes=[]), PICTURE)


def test_amount_scales_the_denoising():
    noisy = np.random.default_rng(0).normal(128, 8, (128, 192, 3)).astype(np.uint8)
    none, some, usual = (cudaimage.Denoiser(amount=amount)(noisy).numpy() for amount in (0, 0.5, 1))
    assert_array_equal(none, noisy)
    assert usual.std() < 0.6 * some.std() < 0.6 * noisy.std()
    assert_array_equal(cudaimage.bilateral(noisy, strength="auto", amount=0.5).numpy(), some)
    with pytest.raises(ValueError, match="amount must be 0 to 4"):
        cudaimage.bilateral(noisy, strength="auto", amount=5)


def test_a_denoiser_gains_from_the_frames_before():
    clean = cv2.resize(scene(0, (24, 16)), (192, 128), interpolation=cv2.INTER_CUBIC)
    noisy = (clean + np.random.default_rng(0).normal(0, 8, (10, *clean.shape))).clip(0, 255).astype(np.uint8)
    denoiser = cudaimage.Denoiser()
    one_by_one = [denoiser(frame).numpy() for frame in noisy]
    first, last = ((one_by_one[index] - clean.astype(float)).std() for index in (0, -1))
    assert last < 0.8 * first < 0.8 * 8
    assert denoiser.noise > 3
    assert_array_equal(cudaimage.Denoiser()(list(noisy)), one_by_one)


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda: cudaimage.median(PICTURE.transpose(2, 0, 1)), ValueError, r"\(3, 70, 90\): try permute"),
        (lambda: cudaimage.median(PICTURE[None]), ValueError, "pass a list"),
        (lambda: cudaimage.median(PICTURE[:0]), ValueError, "height x width"),
        (lambda: cudaimage.median(PICTURE / 255), TypeError, "uint8.*this is float64"),
        (lambda: cudaimage.median(PICTURE.astype(">u2")), TypeError, "dtype is >u2"),
        (lambda: cudaimage.encode(PICTURE[..., 0].astype(np.float32)), TypeError, "not float32"),
        (lambda: cudaimage.median(5), TypeError, "not int"),
        (lambda: cudaimage.median(PICTURE, 64), ValueError, "radius.*63"),
        (lambda: cudaimage.median(PICTURE, 1.5), ValueError, "radius=1.5"),
        (lambda: cudaimage.median(PICTURE, border="wrap"), ValueError, "none of replicate"),
        (lambda: cudaimage.median(PICTURE, sigma=1), TypeError, "sigma is none of the keywords"),
        (lambda: cudaimage.encode(PICTURE, 101), ValueError, "quality"),
        (lambda: cudaimage.resize(PICTURE, 9, crop_top=70), ValueError, "crop is empty"),
        (lambda: cudaimage.joint_bilateral(PICTURE, PICTURE), ValueError, "one channel"),
        (lambda: cudaimage.mask(PICTURE), TypeError, "regions or boxes"),
        (lambda: cudaimage.mask(PICTURE, [(10, 10, 20, 20)]), ValueError, "fractions"),
        (lambda: cudaimage.mask(PICTURE, boxes=[(30, 30, 10, 10)]), ValueError, "ends before"),
        (lambda: cudaimage.mask(PICTURE, boxes=[(0.1, 0.1, 0.5, 0.5)]), ValueError, "regions"),
    ],
)
def test_mistakes_say_what_would_be_right(call, kind, message):
    with pytest.raises(kind, match=message):
        call()


def test_mask_takes_polygons_in_any_form():
    white = np.full((8, 8), 255, np.uint8)
    expected = np.where(np.add.outer(range(8), range(8)) < 8, 0, 255)
    corners = [(0, 0), (1, 0), (0, 1)]
    for regions in (corners, [corners], np.array([corners]), [np.ravel(corners)], "0,0, 1,0, 0,1"):
        assert_array_equal(cudaimage.mask(white, regions), expected)
    expected[6:, 6:] = 0
    assert_array_equal(cudaimage.mask(white, [corners, (0.75, 0.75, 0.25, 0.25)]), expected)
    for regions in ([(0, 0), (1, 1)], [(0, 0, 1, 1, 1)], [(0, 0), (0.5, 0.5), (1, 1)]):
        with pytest.raises(ValueError, match="corners|nothing"):
            cudaimage.mask(white, regions)


def test_motion_detector():
    frames = np.full((12, 96, 128, 3), 60, np.uint8)
    for index in range(4, 12):
        frames[index, 40:56, 8 * index : 8 * index + 16] = 200
    detector = cudaimage.MotionDetector(hold=0.5)
    found = [detector(frame) for frame in frames]
    assert [bool(motion) for motion in found] == [False] * 6 + [True] * 6
    assert found[0].boxes.shape == (0, 4)
    assert found[-1].boxes.tolist() == [[88, 40, 104, 56]]
    assert not detector(frames[-1], seconds=5).active

    together = cudaimage.MotionDetector()(list(frames), np.arange(12) / 30)
    assert [motion.boxes.tolist() for motion in together] == [motion.boxes.tolist() for motion in found]
    assert not any(cudaimage.MotionDetector(ignore=[(0, 0.4, 1, 0.2)])(list(frames)))
    with pytest.raises(ValueError, match="sensitivity"):
        cudaimage.MotionDetector(50)
    with pytest.raises(ValueError, match="2 times for 12"):
        detector(list(frames), [0, 1])
