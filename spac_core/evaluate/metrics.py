"""Distances between two (N, 3) clouds, scaled as in the paper."""

import numpy as np
import torch

from spac_core.geometry.neighbours import nearest_point

SCALE = 1000
F_SCORE_DISTANCE = 0.01


def distances(queries: np.ndarray, points: np.ndarray) -> np.ndarray:
    """(N,) from each query to the nearest point."""
    nearest = nearest_point(torch.tensor(queries)[None], torch.tensor(points)[None])[0].numpy()
    offsets = (queries - points.take(nearest, axis=0)).astype(np.float64)
    return np.sqrt(np.einsum("ij,ij->i", offsets, offsets))


def mean_square(queries: np.ndarray, points: np.ndarray) -> float:
    """One direction of CD-L2. From an input to an output, it is Fidelity."""
    return SCALE * float(np.square(distances(queries, points)).mean())


def cd_l2(a: np.ndarray, b: np.ndarray) -> float:
    return mean_square(a, b) + mean_square(b, a)


def scores(output: np.ndarray, truth: np.ndarray) -> dict[str, float]:
    errors, misses = distances(output, truth), distances(truth, output)
    precision, recall = (errors < F_SCORE_DISTANCE).mean(), (misses < F_SCORE_DISTANCE).mean()
    return {
        "cd_l1": SCALE * float(errors.mean() + misses.mean()) / 2,
        "cd_l2": SCALE * float(np.square(errors).mean() + np.square(misses).mean()),
        "f_score": float(2 * precision * recall / (precision + recall)) if precision + recall else 0.0,
    }
