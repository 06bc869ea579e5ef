import pytest
from harness import Peer, cloud
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from rcl_interfaces.srv import DescribeParameters
from sensor_msgs_py.point_cloud2 import read_points

from spac_core.live.settings import NodeSettings


def test_every_transition_and_failures_that_say_why(launch, cars, tmp_path):
    junk = tmp_path / "junk.safetensors"
    junk.write_bytes(b"not weights")
    with launch(namespace="managed", autostart="false", weights=junk) as node, Peer("managed") as peer:
        crops = peer.publisher("crops", wait=False)

        def go(label, state):
            assert peer.transition(label)
            assert peer.state() == state
            peer.wait(lambda: bool(crops.get_subscription_count()) == (state == "active"))
            peer.wait(lambda: bool(peer.node.count_publishers("completed")) == state.endswith("active"))

        def fails(reason):
            assert not peer.transition("activate")
            assert peer.state() == "inactive"
            status = peer.status(reason)
            assert status.level == status.ERROR
            peer.wait(lambda: status.message in node.log())

        def serves():
            completed = peer.listen("completed")
            crops.publish(cloud(cars[0]))
            assert peer.wait(lambda: completed)[0].width == len(cars[0]) + 2048
            return completed[0]

        assert peer.state() == "unconfigured"
        # rclpy raises on a transition that is not allowed, and sends no reply.
        early = peer.node.create_client(ChangeState, "completion/change_state")
        peer.wait(early.service_is_ready)
        early.call_async(ChangeState.Request(transition=Transition(id=Transition.TRANSITION_ACTIVATE)))
        peer.wait(lambda: "unusable message or request" in node.log())

        go("configure", "inactive")
        fails("junk.safetensors")
        assert peer.set(weights="lidar", device="cuda:99").successful
        fails("cuda")
        assert peer.set(device="cpu").successful
        go("activate", "active")
        serves()
        go("deactivate", "inactive")
        go("cleanup", "unconfigured")
        go("configure", "inactive")
        assert peer.set(weights="parts").successful
        go("activate", "active")
        assert set(read_points(serves())["part"]) <= {0, 1, 2, 3}
        go("shutdown", "finalized")
    assert "Traceback" not in node.log()


def test_every_parameter_is_described(peer):
    descriptors = peer.call(
        "describe_parameters", DescribeParameters, names=list(NodeSettings.model_fields)
    ).descriptors
    for descriptor, field in zip(descriptors, NodeSettings.model_fields.values(), strict=True):
        assert descriptor.description
        assert bool(descriptor.integer_range) == (field.annotation is int)
        assert bool(descriptor.floating_point_range) == (field.annotation is float)


@pytest.mark.parametrize(
    "change",
    [{"points": 0}, {"max_wait": -1}, {"max_wait": float("nan")}, {"reliability": "maybe"}, {"weights": "other"}],
    ids=str,
)
def test_a_bad_change_is_rejected_by_name(peer, change):
    result = peer.set(**change)
    assert not result.successful
    assert next(iter(change)) in result.reason
