"""Batches in the hands of NumPy, PyTorch and CuPy."""

import ctypes
import gc
from concurrent.futures import ThreadPoolExecutor

import cudaimage
import numpy as np
import pytest
from tensors import USUAL, expected_batch, photo

FILES = [photo(seed) for seed in range(96)]
EXPECTED = expected_batch(FILES, **USUAL)
SLEEP_CYCLES = 20_000_000


def gpu_library(name):
    if next(cudaimage.load(FILES[:1])).device == "cpu":
        pytest.skip("needs a GPU")
    return pytest.importorskip(name)


def test_numpy_shares_host_memory_and_keeps_it():
    batch = next(cudaimage.load(FILES, batch=4, device="cpu", **USUAL))
    array = np.from_dlpack(batch)
    assert np.shares_memory(array, batch.numpy())
    del batch
    gc.collect()
    list(cudaimage.load(FILES[4:], batch=4, device="cpu", **USUAL))
    np.testing.assert_array_equal(array, EXPECTED[:4])


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16", "uint8"])
def test_pytorch_takes_every_type_where_it_is(dtype):
    torch = pytest.importorskip("torch")
    settings = USUAL | {"dtype": dtype}
    batch = next(cudaimage.load(FILES, batch=3, **settings | {"dtype": getattr(torch, dtype)}))
    tensor = torch.from_dlpack(batch)
    assert (tensor.dtype, str(tensor.device)) == (getattr(torch, dtype), batch.device)
    assert tensor.data_ptr() == torch.from_dlpack(batch).data_ptr()
    np.testing.assert_array_equal(tensor.float().cpu().numpy(), expected_batch(FILES[:3], **settings))


def capsule_fields(capsule):
    """The name, and the first words of what it holds."""
    api = ctypes.PyDLL(None)
    api.PyCapsule_GetName.restype, api.PyCapsule_GetPointer.restype = ctypes.c_char_p, ctypes.c_void_p
    name = api.PyCapsule_GetName(ctypes.py_object(capsule))
    return name, list(
        (ctypes.c_uint64 * 5).from_address(api.PyCapsule_GetPointer(ctypes.py_object(capsule), name))
    )


def test_the_capsule_has_the_version_that_is_asked_for_and_says_when_it_is_a_copy():
    batch = next(cudaimage.load(FILES, **USUAL))
    name, (address, *_) = capsule_fields(batch.__dlpack__())
    assert name == capsule_fields(batch.__dlpack__(max_version=(0, 8)))[0] == b"dltensor"
    for copy in (None, False, True):
        name, (version, _, _, flags, data) = capsule_fields(batch.__dlpack__(max_version=(1, 0), copy=copy))
        assert (name, version & 0xFFFFFFFF) == (b"dltensor_versioned", 1)
        assert (flags, data == address) == ((2, False) if copy else (0, True))
    with pytest.raises(BufferError):
        batch.__dlpack__(dl_device=(2, 99))


def test_a_copy_lies_on_the_same_device_and_is_its_own():
    torch = pytest.importorskip("torch")
    batch = next(cudaimage.load(FILES, batch=2, **USUAL))
    copy = torch.from_dlpack(batch.__dlpack__(copy=True))
    assert str(copy.device) == batch.device
    np.testing.assert_array_equal(copy.cpu().numpy(), EXPECTED[:2])
    copy.zero_()
    np.testing.assert_array_equal(np.from_dlpack(batch, device="cpu"), EXPECTED[:2])


@pytest.mark.parametrize("mode", ["global", "thread_local"])
def test_iterating_leaves_another_threads_graph_capture_alone(mode):
    torch = gpu_library("torch")

    def iterate():
        return np.concatenate([batch.numpy() for batch in cudaimage.load(FILES * 3, **USUAL)])

    counter, graph = torch.zeros(1, device="cuda"), torch.cuda.CUDAGraph()
    with ThreadPoolExecutor(1) as pool, torch.cuda.graph(graph, capture_error_mode=mode):
        counter += 1
        values = pool.submit(iterate).result()
        counter += 2
    graph.replay()
    assert counter.item() == 3
    np.testing.assert_array_equal(values, np.concatenate([EXPECTED] * 3))


def test_tensors_that_are_kept_are_not_written_again():
    torch = pytest.importorskip("torch")
    tensors = [torch.from_dlpack(batch) for batch in cudaimage.load(FILES, batch=8, **USUAL)]
    np.testing.assert_array_equal(torch.cat(tensors).cpu().numpy(), EXPECTED)


def test_a_slow_pytorch_stream_reads_each_batch_after_python_has_dropped_it():
    torch = gpu_library("torch")
    copies = []
    with torch.cuda.stream(torch.cuda.Stream()):
        for batch in cudaimage.load(FILES * 3, **USUAL):
            torch.cuda._sleep(SLEEP_CYCLES)
            copies.append(torch.from_dlpack(batch).clone())
        np.testing.assert_array_equal(torch.cat(copies).cpu().numpy(), np.concatenate([EXPECTED] * 3))


def test_a_slow_cupy_stream_reads_each_batch_after_python_has_dropped_it():
    cupy = gpu_library("cupy")
    loop = f"for (auto end = clock64() + {SLEEP_CYCLES}; clock64() < end;);"
    source = f'extern "C" __global__ void nap() {{ {loop} }}'
    nap, copies = cupy.RawKernel(source, "nap"), []
    with cupy.cuda.Stream(non_blocking=True):
        for batch in cudaimage.load(FILES, **USUAL):
            nap((1,), (1,), ())
            copies.append(cupy.from_dlpack(batch).copy())
        np.testing.assert_array_equal(cupy.concatenate(copies).get(), EXPECTED)
