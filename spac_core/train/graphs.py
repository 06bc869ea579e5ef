"""Replaying a step's forward and backward pass as CUDA graphs: a small model spends most of its time on launches."""

import warnings

import torch
from torch import nn

from spac_core.common.progress import log
from spac_core.train.task import Batch


def replay_as_graph(objective: nn.Module, batch: Batch, other_batch: Batch) -> None:
    """Make the objective replay graphs in training mode, if on another batch they give the loss that it gives now."""
    # Capturing happens on a stream of its own, which torch would otherwise warn of at the first real step.
    warnings.filterwarnings("ignore", "The AccumulateGrad node's stream")
    # The stream is named so that it is restored if a capture breaks off.
    with (
        torch.cuda.stream(torch.cuda.current_stream()),
        torch.autocast("cuda", enabled=torch.is_autocast_enabled(), cache_enabled=False),
    ):
        with torch.no_grad():
            expected = objective(other_batch)["loss"]
        try:
            torch.cuda.make_graphed_callables(objective, (batch,), allow_unused_input=True)  # type: ignore[arg-type]
            torch.testing.assert_close(objective(other_batch)["loss"].detach(), expected, rtol=0.02, atol=0)
        except (RuntimeError, AssertionError) as error:
            vars(objective).pop("forward", None)
            log.warning(f"Training without a CUDA graph, which failed: {error.__context__ or error}")
        else:
            log.info("Each step is replayed as a CUDA graph")
