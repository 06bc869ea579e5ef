"""Fine-tuning on a bag."""

import json

import numpy as np
import pytest
import torch

from spac_core import Box, Completer
from spac_core.io.bag.drive import write_drive_bag
from spac_core.models.weights import load_weights
from spac_core.train.adapt.gathering import align, thinned
from spac_core.train.adapt.reading import TrackedCrop
from spac_core.train.config_file import load_config
from spac_core.train.trainer import run

SMALL = [
    "bag.crops=/crops",
    "data.scans={shards: 1, validation_shards: 1, shapes: {vehicle: 2, unknown: 4}}",
    *("steps=2", "warmup_steps=0", "batch_size=8", "validation_batches=1"),
]


@pytest.mark.slow
@pytest.mark.parametrize("labels", ["true", "false"])
def test_a_bag_gives_changed_weights_that_still_complete_cars(drive, cars, tmp_path, labels):
    write_drive_bag(drive, tmp_path / "bag", "drive")
    weights = run(load_config("adapt", [*SMALL, f"bag.use_labels={labels}"]), tmp_path / "run", tmp_path / "bag")
    before, after = (torch.nn.utils.parameters_to_vector(load_weights(w).parameters()) for w in ("lidar", weights))
    assert 0 < (after - before).abs().max() < 0.01
    assert json.loads((tmp_path / "run/validation.json").read_text())[-1]["iou"] > 0.6
    crop = max((crop for crop, _ in cars[0].values()), key=len)
    assert Completer.load(weights, "cpu").complete([crop])[0].label == "vehicle"


@pytest.mark.slow
@pytest.mark.parametrize("labels", ["true", "false"])
def test_a_bag_of_sweeps_also_adapts_the_proposal_network(drive, tmp_path, labels):
    write_drive_bag(drive[:7], tmp_path / "bag", "drive")
    few = "bag.proposals.simulated={shards: 1, validation_shards: 1, streets: 1, sweeps_per_street: 1}"
    config = load_config("adapt", [*SMALL[1:], "bag.sweep=/sweep", few, f"bag.use_labels={labels}"])
    weights = run(config, tmp_path / "run", tmp_path / "bag")
    networks = load_weights("proposals"), load_weights(weights).proposals
    before, after = (torch.nn.utils.parameters_to_vector(network.parameters()) for network in networks)
    assert 0 < (after - before).abs().max() < 0.01
    assert json.loads((tmp_path / "run/validation.json").read_text())[-1]["pillar_recall"] > 0.7
    assert len(Completer.load(weights, "cpu").complete_sweep(drive[0].sweep.points).objects) > 5


def test_a_bag_too_short_to_learn_from_says_so(drive, tmp_path):
    write_drive_bag(drive[:2], tmp_path / "bag", "drive")
    with pytest.raises(ValueError, match="record a longer drive"):
        run(load_config("adapt", [*SMALL, "bag.use_labels=false"]), tmp_path / "run", tmp_path / "bag")


def test_aligning_undoes_a_small_error_in_the_box(cars):
    crop, box = max(cars[0].values(), key=lambda look: len(look[0]))
    box = Box.from_yaw(box.centre, box.size, box.yaw)
    wrong = Box.from_yaw(box.centre + (0.1, -0.12, 0), box.size, box.yaw + 0.04)
    found = align(TrackedCrop(crop, wrong, "vehicle"), thinned(box.to_local(crop)))
    np.testing.assert_allclose([*found.centre, np.sin(found.yaw - box.yaw)], [*box.centre, 0], atol=0.06)
