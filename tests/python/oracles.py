"""What the comparisons with OpenCV, Pillow and djpeg share."""

import cv2
import numpy as np

OPENCV_BORDERS = {
    "replicate": cv2.BORDER_REPLICATE,
    "reflect": cv2.BORDER_REFLECT_101,
    "zero": cv2.BORDER_CONSTANT,
}


def largest_difference(ours, theirs):
    return np.abs(ours.astype(float) - theirs).max()
