"""The managed node. It only connects topics, parameters and transitions to `spac_core.live`."""

from __future__ import annotations

from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rcl_interfaces.msg import SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn

from spac_core.live.health import Health
from spac_core.live.settings import READ_ON_ACTIVATION
from spac_core.live.worker import Worker
from spac_ros.inputs import Inputs
from spac_ros.outputs import Outputs
from spac_ros.parameters import declare_settings, updated
from spac_ros.transforms import Transforms


class CompletionNode(LifecycleNode):
    """Configured, it has its publishers and listens to tf. Active, it also holds the model and its subscriptions."""

    def __init__(self) -> None:
        super().__init__("completion")
        self.settings = declare_settings(self)
        self.health = Health(self.get_logger().warning)
        self._outputs: Outputs | None = None
        self._worker: Worker | None = None
        self._failure = ""
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self.add_on_set_parameters_callback(self._on_parameters)
        steady = Clock(clock_type=ClockType.STEADY_TIME)  # simulated time may stand still
        self.create_timer(0.1, self._follow_publishers, clock=steady)
        self.create_timer(1.0, self._diagnose, clock=steady)

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._transforms = Transforms(self, ("crops", "sweep"))
        self._outputs = Outputs(self)
        return TransitionCallbackReturn.SUCCESS

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        assert self._outputs
        try:
            self._worker = Worker(self.settings, self._transforms.buffer, self._outputs.publish, self.health)
        except Exception as error:  # noqa: BLE001  (rclpy would swallow it, and the reason with it)
            self._failure = f"cannot activate: {error}"
            self.get_logger().error(self._failure)
            return TransitionCallbackReturn.FAILURE
        self._inputs, self._failure = Inputs(self, self._worker), ""
        self.get_logger().info(f"ready, on {self._worker.device}")
        return TransitionCallbackReturn.SUCCESS

    def on_deactivate(self, state: LifecycleState | None = None) -> TransitionCallbackReturn:
        if self._worker:
            self._inputs.close()
            self._worker.close()
            self._worker = None
        return TransitionCallbackReturn.SUCCESS

    def on_cleanup(self, state: LifecycleState | None = None) -> TransitionCallbackReturn:
        self.on_deactivate()
        if self._outputs:
            self._transforms.close()
            self._outputs.close()
            self._outputs = None
        return TransitionCallbackReturn.SUCCESS

    on_shutdown = on_error = on_cleanup

    def _on_parameters(self, parameters: list[Any]) -> SetParametersResult:
        try:
            settings = updated(self.settings, parameters)
        except ValueError as error:
            return SetParametersResult(successful=False, reason=str(error))
        if self._worker:
            for name in READ_ON_ACTIVATION:
                if getattr(settings, name) != getattr(self.settings, name):
                    return SetParametersResult(successful=False, reason=f"deactivate the node to change {name}")
            self._worker.settings = settings
        self.settings = settings
        return SetParametersResult(successful=True)

    def _follow_publishers(self) -> None:
        if self._worker:
            self._inputs.follow()

    def _diagnose(self) -> None:
        if self._worker and self._outputs:
            self.health.set_standing(self._inputs.faults() + self._outputs.faults())
            problems, failure = self.health.problems(), self.health.failure()
            message = "; ".join([*problems, failure] if failure else problems) or "running"
            level = DiagnosticStatus.ERROR if failure else DiagnosticStatus.WARN if problems else DiagnosticStatus.OK
        elif self._failure:
            level, message = DiagnosticStatus.ERROR, self._failure
        else:
            level, message = DiagnosticStatus.WARN, "not active"
        device = self._worker.device if self._worker else ""
        figures = {"device": device, **self.health.figures()}
        status = DiagnosticStatus(
            level=level,
            name=self.get_fully_qualified_name(),
            message=message,
            hardware_id=device or "none",
            values=[KeyValue(key=key, value=str(value)) for key, value in figures.items()],
        )
        report = DiagnosticArray(status=[status])
        report.header.stamp = self.get_clock().now().to_msg()
        self._diagnostics.publish(report)
