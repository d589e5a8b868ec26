from __future__ import annotations

import itertools
import os
import random
from collections.abc import Generator, Iterable, Iterator, Sequence, Sized
from typing import Any

import numpy as np

from . import _core, _devices, _settings
from ._batch import Batch
from ._batcher import Batcher, Request, in_chunks
from ._keywords import whole
from ._transform import Transform

_Numbered = tuple[int, Any]
_USUAL_BATCH = 256
_SHUFFLE_BUFFER = 4096


def _is_indexed(samples: object) -> bool:
    """A PyTorch IterableDataset has a __getitem__ too, which only raises."""
    is_data_set = hasattr(samples, "__getitem__") and not isinstance(samples, Iterable)
    return isinstance(samples, Sequence | np.ndarray) or (is_data_set and isinstance(samples, Sized))


def _shuffled(items: Iterator[_Numbered], draws: random.Random) -> Iterator[_Numbered]:
    held = list(itertools.islice(items, _SHUFFLE_BUFFER))
    for item in items:
        place = draws.randrange(len(held))
        yield held[place]
        held[place] = item
    draws.shuffle(held)
    yield from held


class Loader:
    """Batches for training, with `labels` and `indices`. It can be iterated again and again.

    A sample is a source or (source, label). The order and the crops follow from the seed and the epoch alone.
    With shard=(rank, ranks), all ranks get the same number of batches.
    """

    def __init__(
        self,
        samples: Iterable[Any] | Sized,
        transform: Transform,
        batch: int | None = None,
        *,
        shuffle: bool = False,
        seed: int = 0,
        shard: tuple[int, int] = (0, 1),
        drop_last: bool = False,
        on_error: _settings.OnError | None = None,
    ) -> None:
        if not isinstance(transform, Transform):
            raise TypeError(f"transform is a cudaimage.Transform, not {type(transform).__name__}")
        if isinstance(samples, str | bytes | os.PathLike) or not (
            isinstance(samples, Iterable) or _is_indexed(samples)
        ):
            raise TypeError("samples is a sequence or an iterable, of sources or of (source, label)")
        options = transform.options
        options["batch"] = options.get("batch", _USUAL_BATCH) if batch is None else batch
        options["on_error"] = on_error or options.get("on_error", "raise")
        self._settings = _settings.Settings(options)
        self._samples: Any = samples
        self._ranks = whole("the number of ranks", shard[1], 1)
        self._rank = whole("the rank", shard[0], most=self._ranks - 1)
        self._seed = whole("seed", seed, most=2**64 - 1)
        self._shuffles, self._drops_last = bool(shuffle), bool(drop_last)
        self._epoch, self._counts_epochs, self._was_begun = 0, True, False

    def set_epoch(self, epoch: int) -> None:
        """Until this is first called, each iteration is the next epoch."""
        self._epoch, self._counts_epochs = whole("epoch", epoch), False

    def __len__(self) -> int:
        if not isinstance(self._samples, Sized):
            raise TypeError("the samples have no len()")
        return self._parts(self._parts(len(self._samples), self._ranks), self._settings.batch)

    def _parts(self, count: int, size: int) -> int:
        return count // size if self._drops_last else -(-count // size)

    def __iter__(self) -> Generator[Batch, None, None]:
        if self._was_begun and isinstance(self._samples, Iterator):
            raise RuntimeError(
                "the samples are an iterator, which gives one epoch: pass a list or an iterable"
            )
        settings = self._settings
        batcher = Batcher(settings, _devices.open_device(settings.device), settings.threads)
        draws = np.random.default_rng([self._epoch, self._seed])
        batcher.seed = int(draws.integers(2**63))
        self._epoch += self._counts_epochs
        self._was_begun = True
        samples = self._by_index(draws) if _is_indexed(self._samples) else self._in_turn(draws)
        return batcher.stream(self._requests(samples, batcher), settings.batch)

    def _by_index(self, draws: np.random.Generator) -> Iterator[_Numbered]:
        """The first samples come again, to fill the last round of the ranks."""
        count = len(self._samples)
        order = draws.permutation(count) if self._shuffles else np.arange(count)
        own = np.resize(order, self._parts(count, self._ranks) * self._ranks)[self._rank :: self._ranks]
        for first in range(0, len(own), self._settings.batch):
            indices = own[first : first + self._settings.batch].tolist()
            yield from zip(indices, map(self._samples.__getitem__, indices), strict=True)

    def _in_turn(self, draws: np.random.Generator) -> Iterator[_Numbered]:
        """Each rank reads all the samples, and keeps one of each round."""
        own = (
            one_round[self._rank % len(one_round)]
            for one_round in in_chunks(enumerate(self._samples), self._ranks)
            if len(one_round) == self._ranks or not self._drops_last
        )
        return _shuffled(own, random.Random(int(draws.integers(2**63)))) if self._shuffles else own

    def _requests(self, samples: Iterator[_Numbered], batcher: Batcher) -> Iterator[Request]:
        def taken_apart(index: int, sample: Any) -> tuple[_core._Source, int, Any]:
            if not isinstance(sample, (tuple, list)):
                return batcher.snapshot(sample), index, None
            if len(sample) != 2:
                raise ValueError(f"sample {index} has {len(sample)} parts, and not (source, label)")
            return batcher.snapshot(sample[0]), index, sample[1]

        for chunk in in_chunks(itertools.starmap(taken_apart, samples), self._settings.batch):
            if len(chunk) == self._settings.batch or not self._drops_last:
                sources, indices, labels = zip(*chunk, strict=True)
                yield Request(sources, indices, labels=labels)
