"""Batches in the hands of NumPy, PyTorch and CuPy."""

import gc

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


def test_tensors_that_are_kept_are_not_written_again():
    torch = pytest.importorskip("torch")
    tensors = [torch.from_dlpack(batch) for batch in cudaimage.load(FILES, batch=8, **USUAL)]
    np.testing.assert_array_equal(torch.cat(tensors).cpu().numpy(), EXPECTED)


def test_a_slow_pytorch_stream_reads_each_batch_after_python_has_dropped_it():
    torch = gpu_library("torch")
    copies = []
    with torch.cuda.stream(torch.cuda.Stream()):
        for batch in cudaimage.load(FILES, batch=4, **USUAL):
            torch.cuda._sleep(SLEEP_CYCLES)
            copies.append(torch.from_dlpack(batch).clone())
        np.testing.assert_array_equal(torch.cat(copies).cpu().numpy(), EXPECTED)


def test_a_slow_cupy_stream_reads_each_batch_after_python_has_dropped_it():
    cupy = gpu_library("cupy")
    loop = f"for (auto end = clock64() + {SLEEP_CYCLES}; clock64() < end;);"
    source = f'extern "C" __global__ void nap() {{ {loop} }}'
    nap, copies = cupy.RawKernel(source, "nap"), []
    with cupy.cuda.Stream(non_blocking=True):
        for batch in cudaimage.load(FILES, batch=4, **USUAL):
            nap((1,), (1,), ())
            copies.append(cupy.from_dlpack(batch).copy())
        np.testing.assert_array_equal(cupy.concatenate(copies).get(), EXPECTED)
