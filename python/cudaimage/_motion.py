from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, overload

import numpy as np
from numpy.typing import NDArray

from . import _core, _keywords
from ._batch import numbers_of
from ._call import Call, CallOptions
from ._regions import Regions, shapes_of

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._sources import Source, Sources


@dataclass(frozen=True, eq=False)
class Motion:
    """It is true from the start of motion until `hold` has passed without any."""

    active: bool
    boxes: NDArray[np.int32]  # left, top, right and bottom of what moves now, in pixels

    def __bool__(self) -> bool:
        return self.active


class MotionDetector:
    """Call it with the frames of one video, in order. It works as cudamotion.

    `hold` is in seconds. Frames come at `rate` a second, unless a call gives their `seconds`.
    """

    def __init__(
        self,
        sensitivity: float = 0.5,
        *,
        min_size: float = 0.001,
        hold: float = 2,
        ignore: Regions | None = None,
        rate: float = 30,
        **options: Unpack[CallOptions],
    ) -> None:
        _keywords.check_names(options, CallOptions.__annotations__)
        self._options = options
        self._detector = _core.MotionDetector(sensitivity, min_size, hold, shapes_of("ignore", ignore), rate)

    @overload
    def __call__(self, frame: Sources, seconds: Sequence[float] | None = None) -> list[Motion]: ...
    @overload
    def __call__(self, frame: Source, seconds: float | None = None) -> Motion: ...
    def __call__(
        self, frame: Source | Sources, seconds: float | Sequence[float] | None = None
    ) -> Motion | list[Motion]:
        call = Call(frame, self._options)
        times = numbers_of(() if seconds is None else seconds).ravel().tolist()
        found = self._detector(call.whole_samples(), times)
        results = [Motion(active, np.array(boxes, np.int32).reshape(-1, 4)) for active, boxes in found]
        return results if call.is_list else results[0]
