import pytest

from spac_core.pipeline import cut_crops
from spac_core.simulate.drive import simulate_drive


@pytest.fixture(scope="session")
def drive():
    pytest.importorskip("open3d")
    return list(simulate_drive(12, seed=3, layout="32 beams"))


@pytest.fixture(scope="session")
def cars(drive):
    """For each frame, the crop and true box of each car, by its id."""

    def of(frame):
        boxes = {int(label.id): label.box for label in frame.labels if label.label == "vehicle"}
        crops = {crop.instance: frame.crops.points[crop.rows] for crop in cut_crops(frame.crops).crops}
        return {key: (crop, boxes[key]) for key, crop in crops.items() if key in boxes and len(crop) >= 20}

    return [of(frame) for frame in drive]
