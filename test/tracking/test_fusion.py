"""The filters and the fusion of priors, against their textbook forms and with no network."""

import numpy as np
import pytest
import torch

from spac_core import Box
from spac_core.geometry.canonical import CanonicalCrop
from spac_core.inference.prior import Evidence, Prior, prior_rows
from spac_core.inference.steps.fusion import fuse
from spac_core.models.pose import Estimate
from spac_core.models.pose.network import AXES
from spac_core.tracking.class_belief import observed
from spac_core.tracking.kalman import Covariance
from spac_core.tracking.track import Observation, Track

SIZE = np.array([4.0, 2.0, 1.5])


def fused(prior, face_errors):
    """The pose that comes of a prior and of a SIZE box at the origin, whose faces have these six errors."""
    guesses = torch.tensor([0, 0, 0, *SIZE, 0]).float().expand(1, AXES, 7)
    spreads, zeros = torch.tensor([*face_errors, 0.05]).expand(1, AXES, 7), torch.zeros(1, AXES)
    estimate = Estimate(
        torch.zeros(1, 5), torch.zeros(1), zeros, zeros - 5, guesses, spreads, zeros[:, 0], guesses[:, 0]
    )
    crop = CanonicalCrop(np.zeros((1, 3)), np.zeros(1), 1, np.zeros(3), np.zeros(3), np.eye(3))
    return fuse(estimate, torch.tensor(prior_rows([prior], [crop], 0)))[0][0].numpy()


def test_no_prior_changes_nothing():
    np.testing.assert_allclose(fused(Prior(), [0.1] * 6), [0, 0, 0, *SIZE, 0], atol=1e-6)


def test_a_seen_face_stays_and_the_hidden_one_gives_way():
    longer = Prior(Box(np.zeros(3), SIZE + (0.6, 0, 0)), size_weight=np.full(3, 400.0))
    x, _, _, length, *_ = fused(longer, [1.0, 0.1, 0.1, 0.01, 0.1, 0.1])
    assert (x - length / 2, length) == pytest.approx((-2, 4.6), abs=0.01)


@pytest.mark.parametrize("seed", range(5))
def test_a_prior_that_agrees_is_fused_by_least_squares(seed):
    rng = np.random.default_rng(seed)
    errors, shift, growth = rng.uniform(0.1, 0.3, 6), rng.normal(0, 0.01, 3), rng.normal(0, 0.01, 3)
    pose = fused(Prior(Box(shift, SIZE + growth), 25.0, np.full(3, 49.0)), errors.tolist())
    for axis in range(3):
        rows = [(1 / errors[axis], 0), (0, 1 / errors[3 + axis]), (2.5, -2.5), (7, 7)]
        high, low = np.linalg.lstsq(rows, [0, 0, 5 * shift[axis], 7 * growth[axis]], rcond=None)[0]
        assert (pose[axis], pose[3 + axis]) == pytest.approx(((high - low) / 2, SIZE[axis] + high + low), abs=1e-4)


def test_a_prior_that_is_far_off_pulls_less_than_one_that_is_near():
    near, far = (fused(Prior(Box(np.array([x, 0, 0]), SIZE), 100.0), [0.1] * 6)[0] for x in (0.4, 8))
    assert 0 < far < near / 4


@pytest.mark.parametrize("seed", range(5))
def test_the_kalman_filter_matches_its_matrix_form(seed):
    rng = np.random.default_rng(seed)
    covariance, matrix = Covariance(1.0, 0.0, 9.0), np.diag([1.0, 9.0])
    for t, noise, error in rng.uniform(0.05, 2, (10, 3)):
        step = np.array([[1, t], [0, 1]])
        matrix = step @ matrix @ step.T + noise * np.array([[t**3 / 3, t**2 / 2], [t**2 / 2, t]])
        matrix -= np.outer(matrix[0], matrix[0]) / (matrix[0, 0] + error)
        covariance = covariance.predicted(t, noise).updated(error)
    np.testing.assert_allclose(covariance, matrix[np.triu_indices(2)])


@pytest.mark.parametrize(("length", "error", "other"), [(4.3, 0.1, False), (0.6, 0.1, True), (0.6, 2.0, False)])
def test_only_a_surely_different_size_contradicts_a_track(length, error, other):
    def evidence(length, error):
        return Evidence(np.array([length, 2, 1.5]), np.full(3, error**2), 0.01, 0.01, 0.0)

    first = Observation(0.0, Box(np.zeros(3), SIZE), np.zeros(3), evidence(4, 0.1), np.ones(7), 0.0)
    assert Track(0, first, observed(None, np.zeros(5), True)).contradicts(evidence(length, error)) is other


def test_the_same_evidence_again_makes_nothing_surer():
    evidence, belief = np.log([0.3, 0.05, 0.05, 0.05, 0.55]), None
    for _ in range(50):
        belief = observed(belief, evidence, accepted=False)
    prior = belief.prior()
    np.testing.assert_allclose(prior.classes + prior.crop_weight * evidence, evidence)
