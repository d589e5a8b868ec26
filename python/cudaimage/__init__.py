"""Batches of JPEG files as a model's input, made on an NVIDIA GPU with Pillow's pixels."""

from ._batch import Batch, Geometry
from ._frames import PipelineError, frames
from ._load import BadImageError, Crop, load

__all__ = ["BadImageError", "Batch", "Crop", "Geometry", "PipelineError", "frames", "load"]
