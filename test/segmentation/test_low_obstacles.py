import numpy as np
import pytest
from staging import stage

from spac_core.io.cloud import Cloud
from spac_core.pipeline import complete_frame, cut_sweep
from spac_core.pipeline.obstacles import obstacle_cloud
from spac_core.simulate.mesh import cuboid
from spac_core.simulate.shapes import Shape

pytest.importorskip("open3d")
BLOCK, BOLLARD = (Shape.of(cuboid((0, 0, 0), size), "unknown") for size in ((0.3, 0.3, 0.18), (0.12, 0.12, 0.9)))


@pytest.mark.parametrize(
    ("layout", "height", "grade"), [("64 beams, downward", 1.2, 0.0), ("32 beams", 1.8, 0.1), ("16 beams", 0.6, -0.1)]
)
def test_a_low_block_and_a_thin_bollard_are_obstacles_and_the_road_is_none(completer, layout, height, grade):
    staged = stage([(BLOCK, 0, 3, 0.4), (BOLLARD, -13, 1, 0)], grade, layout=layout, height=height)
    (result,) = complete_frame(completer, [cut_sweep(completer, Cloud(staged.points))])
    marked = obstacle_cloud(result).points
    block, bollard = (user.box.contains(marked, 0.1) for user in staged.users)
    assert block.any()
    assert bollard.any()
    assert (block | bollard)[np.hypot(*marked[:, :2].T) < 30].all()
