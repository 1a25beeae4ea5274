"""Closes the loop from the face's brightness to the illuminator and the camera's exposure."""

import time
from contextlib import ExitStack, closing
from dataclasses import replace

from edge_runtime.access.decider import Decider
from edge_runtime.base.errors import NightgateError
from edge_runtime.capture.frame import Frame
from edge_runtime.capture.sources import Source, V4l2Source
from edge_runtime.faces.quality import feature_tones
from edge_runtime.hardware.exposure import Exposure
from edge_runtime.hardware.illuminator import Illuminator
from edge_runtime.settings.schema import Config


class Lighting:
    def __init__(self, config: Config, sources: list[Source], stack: ExitStack) -> None:
        self._illuminator = None
        self._exposure = None
        self._changed_sec = 0.0
        if config.illuminator.mode != "external":
            self._illuminator = stack.enter_context(closing(Illuminator(config.illuminator)))
        if config.camera.control_exposure:
            if len(sources) > 1 or not isinstance(source := sources[0], V4l2Source):
                raise NightgateError("camera.control_exposure needs a single V4L2 camera.")
            try:
                self._exposure = stack.enter_context(closing(Exposure(source.device)))
            except OSError as error:
                raise NightgateError(
                    f"Cannot set {source}'s exposure: {error.strerror}."
                ) from error

    def marked(self, frame: Frame) -> Frame:
        if self._illuminator is None:
            return frame
        return replace(frame, light=self._illuminator.level, light_sec=self._changed_sec)

    def follow(self, frame: Frame, door: Decider, awaited: bool) -> None:
        """After `frame` was seen. `awaited` says that a face has yet to answer the light."""
        if not (self._illuminator or self._exposure):
            return
        level = None
        if door.sightings and door.lit_frame:
            level = float(feature_tones(door.lit_frame.picture, door.sightings[0].face).mean())
        if self._illuminator:
            before = self._illuminator.level
            self._illuminator.update(frame.time_sec, level, awaited)
            if self._illuminator.level != before:
                # Not the frame's own time: the work on it has taken a while that varies.
                self._changed_sec = max(time.monotonic(), frame.time_sec)
        # A change of exposure would blur the answer to the pattern.
        if self._exposure and not (self._illuminator and awaited):
            middle = float(frame.picture.thumbnail[8:16, 11:21].mean())
            self._exposure.update(middle if level is None else level)
