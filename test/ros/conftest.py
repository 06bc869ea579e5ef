import importlib.util
import shlex
from functools import partial
from types import SimpleNamespace

import pytest

# So that a busy test machine never makes the node shed load.
PATIENT = {"max_wait": 60.0, "time_budget": 60.0}
# Tests that share a node send the same cars, and expect what the completer gives for them.
SHARED = {"tracking": False}


class Skipped(pytest.Module):
    def collect(self):
        pytest.skip("ROS 2 is not sourced")


def pytest_pycollect_makemodule(module_path, parent):
    return None if importlib.util.find_spec("rclpy") else Skipped.from_parent(parent, path=module_path)


@pytest.fixture(scope="session")
def installed(clone, pip_install):
    """The shell line that lets ROS find a pip install. Launch itself runs outside that environment."""
    import harness

    harness.init_on_loopback()
    return f"export AMENT_PREFIX_PATH={shlex.quote(str(pip_install(clone)))}:$AMENT_PREFIX_PATH"


@pytest.fixture(scope="session")
def launch(installed):
    import harness

    return partial(harness.Launch, installed, device="cpu", **PATIENT)


@pytest.fixture(scope="session")
def node(launch):
    """One node in the default namespace, which most tests share."""
    with launch(**SHARED) as running:
        yield running


@pytest.fixture(scope="session")
def lasting_peer(node):
    import harness

    with harness.Peer() as peer:
        assert peer.state() == "active"
        yield peer


@pytest.fixture
def peer(lasting_peer):
    """A peer of the shared node. Its topics are closed afterwards, and the node's parameters put back."""
    from spac_core.live.settings import NodeSettings

    yield lasting_peer
    lasting_peer.disconnect()
    assert lasting_peer.set(
        **NodeSettings(device="cpu", **PATIENT, **SHARED).model_dump(exclude={"autostart"})
    ).successful
    lasting_peer.wait(lambda: not lasting_peer.node.count_publishers("detections"))


@pytest.fixture(scope="session")
def street():
    """One simulated sweep, its crops, and the true box of its best seen car, in the sensor's frame."""
    from spac_core.simulate.drive import simulate_drive

    frame = next(simulate_drive(frames=1))
    crops = {
        label: frame.crops.points[frame.crops.fields["instance"] == int(label.id)]
        for label in frame.labels
        if label.label == "vehicle"
    }
    clearest = max(crops, key=lambda label: len(crops[label])).box
    return SimpleNamespace(sweep=frame.sweep.points, crops=list(crops.values()), clearest=clearest)


@pytest.fixture(scope="session")
def cars(street, completer):
    """Crops in the sensor's frame that the model completes, the fullest first."""
    results = completer.complete(street.crops)
    found = [crop for crop, result in zip(street.crops, results, strict=True) if result.confidence > 0.5]
    assert len(found) >= 4
    return sorted(found, key=len, reverse=True)
