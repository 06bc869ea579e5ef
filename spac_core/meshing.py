"""From a completed object to a surface."""

from spac_core.common.limits import MAX_GENERATED_POINTS
from spac_core.completion.results import Completion
from spac_core.geometry.surface import Surface, mesh_points


def mesh_completion(
    completion: Completion, alpha: float | None = None, max_points: int = MAX_GENERATED_POINTS
) -> Surface:
    """The alpha shape of at most `max_points` of its points. By default `alpha` follows from their spacing."""
    return mesh_points(completion.points, completion.observed, completion.part, alpha, max_points)
