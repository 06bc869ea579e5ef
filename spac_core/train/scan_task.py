"""Training the LiDAR model on simulated scans."""

from pathlib import Path

import numpy as np

from spac_core.common.labels import LABELS
from spac_core.data.scan_batches import ScanBatches
from spac_core.data.scan_cache import load_scans
from spac_core.evaluate.gallery import Sample
from spac_core.models.lidar import LidarModel
from spac_core.models.pose import CanonicalBatch
from spac_core.train.config import BagTraining, LidarTraining
from spac_core.train.lidar_task import LidarObjective
from spac_core.train.task import Batch, Task


class ScanTask(Task):
    model: LidarModel
    config: LidarTraining | BagTraining

    def __init__(self, config: LidarTraining, cache: Path) -> None:
        self.config, self.steps, self.validation_batches = config, config.steps, config.validation_batches
        self.model = LidarModel(config.model)
        self.objective = LidarObjective(self.model)
        data = config.data
        splits = load_scans(data.scans, config.model.shape.input_points, cache)
        self.training, self.validation = (
            ScanBatches(scans, data.clutter_share, data.shape_share, augment)
            for scans, augment in zip(splits, (True, False), strict=True)
        )

    def training_batch(self, step: int, rows: slice) -> Batch:
        batch = self.training.draw(self.config.batch_size, np.random.default_rng((self.config.seed, step)))
        return {name: values[rows] for name, values in batch.items()}

    def validation_batch(self, index: int) -> Batch:
        return self.validation.draw(self.config.batch_size, np.random.default_rng((0, index)))

    def samples(self, batch: Batch) -> list[Sample]:
        some = slice(len(batch["surface"]))
        crops = CanonicalBatch(batch["points"], batch["distinct"], batch["sensor"]).select(some)
        last = self.model.pose(crops)[-1]
        prediction, _ = self.model.predict(crops, last.pose, last.classes, last.quality.sigmoid())
        truth = batch["surface"].float() @ batch["placement"] + batch["pose"][some, None, :3]
        clouds = (cloud.cpu().numpy() for cloud in (crops.points, prediction.generated, truth))
        return [Sample(LABELS[label], *row) for label, *row in zip(batch["label"][some].tolist(), *clouds, strict=True)]
