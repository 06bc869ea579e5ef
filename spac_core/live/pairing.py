"""Pairing sweeps with the detections that were made from them."""

from typing import Any

from spac_core.io.detections import Detection
from spac_core.io.transforms import stamp_of

_KEPT = 64


class UnpairedError(LookupError):
    """No detections have a sweep's stamp. They may only be late."""


class DetectionStore:
    """The latest arrays that no sweep has claimed. They may arrive before their sweep or after it."""

    def __init__(self) -> None:
        self._arrays: list[tuple[Any, list[Detection | None]]] = []

    def add(self, header: Any, detections: list[Detection | None]) -> None:
        self._arrays = [(header, detections), *self._arrays[: _KEPT - 1]]

    def claim(self, sweep_header: Any, tolerance: float) -> tuple[str, list[Detection | None]]:
        """The frame id and detections nearest to a sweep's stamp, if they are within `tolerance` seconds."""
        if not self._arrays:
            raise UnpairedError("no detections came for a sweep: check the detector, or raise detections_timeout")
        gaps = [abs(stamp_of(header) - stamp_of(sweep_header)) / 1e9 for header, _ in self._arrays]
        if min(gaps) > tolerance:
            raise UnpairedError(
                f"the nearest detections are stamped {min(gaps):.3f} s from their sweep: have the detector copy the "
                "sweep's stamp, or raise stamp_tolerance"
            )
        header, detections = self._arrays.pop(gaps.index(min(gaps)))
        return header.frame_id, detections
