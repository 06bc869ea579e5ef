"""The interface of a back end."""

from typing import Any, Literal, Protocol

import numpy as np

StepName = Literal["glance", "locate", "generate", "vote"]
"""The pose stage's early part and its last, the shape generator, and the proposal network."""


class Runner(Protocol):
    """One of the `steps`, ready to run."""

    about: dict[str, Any]
    """The facts of its model that callers need."""

    def __call__(self, *inputs: np.ndarray) -> list[np.ndarray]: ...
