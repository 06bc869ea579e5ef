"""Random batches of cached scans."""

import numpy as np
import torch
from torch import Tensor

from spac_core.common.labels import LABELS, UNKNOWN
from spac_core.data.scan_cache import Scans


class ScanBatches:
    """Each batch has its objects first and its clutter last, so that every tensor has a fixed size."""

    def __init__(self, scans: Scans, clutter_share: float, shape_share: float, augment: bool) -> None:
        self.scans, self.clutter_share, self.shape_share, self.augment = scans, clutter_share, shape_share, augment
        is_clutter = scans["label"] == LABELS.index(UNKNOWN)
        self.objects, self.clutter = np.flatnonzero(~is_clutter), np.flatnonzero(is_clutter)

    def draw(self, size: int, rng: np.random.Generator) -> dict[str, Tensor]:
        """CanonicalBatch and labels of `size` scans, poses of the objects, and the truth of the first `shape_share` of those.

        A true surface in the canonical frame is `surface @ placement + centre`.
        """
        objects = max(1, round(size * (1 - self.clutter_share)))
        shapes = max(1, round(objects * self.shape_share))
        rows = np.concatenate([rng.choice(self.objects, objects), rng.choice(self.clutter, size - objects)])
        points, distinct, sensor, label = (self.scans[name][rows] for name in ("points", "distinct", "sensor", "label"))
        pose, placement = self.scans["pose"][rows[:objects]], self.scans["rotation"][rows[:shapes]].transpose(0, 2, 1)
        cloud = torch.from_numpy(points).float()

        if self.augment:
            stretch = rng.normal(1, 0.015, (size, 2)).astype(np.float32)[:, [0, 0, 1]]
            mirror = np.where(rng.random((size, 1)) < 0.5, (1, -1, 1), 1).astype(np.float32)
            scale = stretch * mirror
            sensor, placement = sensor * scale, placement * scale[:shapes, None]
            pose = pose * np.hstack([scale, stretch, mirror[:, 1:2]])[:objects]
            # A prefix of a canonical crop is what a voxel filter would have left of the crop.
            thinned = np.where(rng.random(size) < 0.12, rng.integers(24, max(25, points.shape[1]), size), distinct)
            distinct = np.minimum(distinct, thinned)
            cloud += torch.from_numpy(rng.random(points.shape, np.float32) - 0.5) * 0.02
            repeats = torch.from_numpy(np.arange(points.shape[1]) % distinct[:, None])
            cloud = cloud.gather(1, repeats[..., None].expand(-1, -1, 3)) * torch.from_numpy(scale)[:, None]

        arrays = {"distinct": distinct, "sensor": sensor, "label": label, "pose": pose, "placement": placement}
        arrays["surface"] = self.scans["surfaces"][self.scans["shape"][rows[:shapes]]]
        return {"points": cloud} | {
            name: torch.from_numpy(np.ascontiguousarray(array)) for name, array in arrays.items()
        }
