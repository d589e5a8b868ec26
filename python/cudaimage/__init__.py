"""Loads, filters and encodes pictures on an NVIDIA GPU, with Pillow's and OpenCV's pixels."""

from . import _core
from ._batch import Batch, Geometry
from ._codec import Info, decode, encode, info
from ._crops import Crop, RandomResizedCrop
from ._filters import Denoiser, bilateral, joint_bilateral, mask, median, resize
from ._frames import frames
from ._image import Image
from ._load import load
from ._loader import Loader
from ._motion import Motion, MotionDetector
from ._pipeline import PipelineError
from ._sources import BadImageError
from ._transform import Transform

__version__ = _core.version
__all__ = [
    "BadImageError",
    "Batch",
    "Crop",
    "Denoiser",
    "Geometry",
    "Image",
    "Info",
    "Loader",
    "Motion",
    "MotionDetector",
    "PipelineError",
    "RandomResizedCrop",
    "Transform",
    "bilateral",
    "decode",
    "encode",
    "frames",
    "info",
    "joint_bilateral",
    "load",
    "mask",
    "median",
    "resize",
]
