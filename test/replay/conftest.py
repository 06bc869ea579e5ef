import pytest


@pytest.fixture(scope="session")
def drive():
    """The frames of a short simulated drive."""
    pytest.importorskip("open3d")
    from spac_core.simulate.drive import simulate_drive

    return list(simulate_drive(frames=3))


@pytest.fixture
def replay(completer, tmp_path):
    """Replays a bag, or frames written as one, into tmp_path/out, and returns the metrics."""
    from spac_core.io.bag import BagReader
    from spac_core.io.bag.drive import write_drive_bag
    from spac_core.io.bag.topics import choose_topics
    from spac_core.live.settings import NodeSettings
    from spac_core.replay.recorder import Extras
    from spac_core.replay.replayer import Replay

    def run(source, lidar="lidar", up_frame="", model=completer, extras=Extras(), points=2048, **topics):  # noqa: B008
        if isinstance(source, list):
            write_drive_bag(source, tmp_path / "bag", "test", lidar)
            source = tmp_path / "bag"
        with BagReader(source) as bag:
            job = Replay(
                bag, choose_topics(bag, **topics), model, NodeSettings(up_frame=up_frame, points=points), extras=extras
            )
            return job.run(tmp_path / "out")

    return run
