"""What `nightgate calibrate camera` measured, applied to frames."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from edge_runtime.base.picture import Picture
from edge_runtime.capture.frame import Frame

CAMERA_FACT = "camera"


@dataclass(frozen=True)
class CameraCalibration:
    size_wh: tuple[int, int] | None = None
    matrix: list[list[float]] | None = None  # OpenCV's camera matrix and distortion coefficients
    distortion: list[float] | None = None
    bit_depth: int = 0

    def straightened(self, frame: Frame) -> Frame:
        """A frame of another size is not from the lens that was measured, and passes as it is."""
        picture = frame.picture
        if not self.distortion or picture.shape[::-1] != tuple(self.size_wh or ()):
            return frame

        def remap(plane: np.ndarray) -> np.ndarray:
            whole = cv2.resize(plane, picture.shape[::-1])
            return cv2.remap(whole, self._maps[0], self._maps[1], cv2.INTER_LINEAR)

        chroma = picture.chroma and (remap(picture.chroma[0]), remap(picture.chroma[1]))
        return replace(frame, picture=Picture(remap(picture.grey), chroma, picture.to_rgb))

    @cached_property
    def _maps(self) -> tuple[np.ndarray, np.ndarray]:
        matrix, size_wh = np.array(self.matrix), tuple(self.size_wh or ())
        distortion = np.array(self.distortion)
        return cv2.initUndistortRectifyMap(
            matrix, distortion, np.eye(3), matrix, size_wh, cv2.CV_16SC2
        )
