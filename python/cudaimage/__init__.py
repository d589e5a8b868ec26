"""Batches of JPEG files as a model's input, made on an NVIDIA GPU with Pillow's pixels."""

from ._batch import Batch, Geometry
from ._frames import frames
from ._load import BadImageError, Crop, load
from ._pipeline import PipelineError

__all__ = ["BadImageError", "Batch", "Crop", "Geometry", "PipelineError", "frames", "load"]
