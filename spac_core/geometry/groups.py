"""Splitting a cloud by a number on each point."""

import itertools

import numpy as np


def group_rows(labels: np.ndarray) -> list[np.ndarray]:
    """For each distinct value of the (N,) `labels`, in rising order, the indices that hold it."""
    order = np.argsort(labels, kind="stable")
    edges = [0, *(np.flatnonzero(np.diff(labels.take(order))) + 1).tolist(), len(labels)]
    return [order[start:end] for start, end in itertools.pairwise(edges) if end > start]
