"""The covariance of a box's pose."""

import numpy as np

from spac_core.geometry.boxes import Box

# Radians: a box is stood on the ground as found, and so its roll and pitch are assumed and not estimated.
_TILT_ERROR = 0.03


def pose_covariance(box: Box, errors: np.ndarray) -> np.ndarray:
    """(6, 6) of x, y, z and turns about them, from the (7,) standard deviations of centre, size and yaw."""
    covariance, axes = np.zeros((6, 6)), box.rotation
    covariance[:3, :3] = axes * np.square(errors[:3]) @ axes.T
    covariance[3:, 3:] = axes * np.square([_TILT_ERROR, _TILT_ERROR, errors[6]]) @ axes.T
    return covariance
