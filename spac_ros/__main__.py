"""`python -m spac_ros` runs the node."""

import gc
import os
import signal
import sys
import threading
from contextlib import suppress

import rclpy
from rclpy.exceptions import ParameterException
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions


def main() -> None:
    # The process is ours, and its arrays are small: idle BLAS and OpenMP threads would only spin on the robot's cores.
    for name in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"):
        os.environ.setdefault(name, "1")
    # rclpy's handlers would pull the context from under the worker while it publishes.
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    with suppress(KeyboardInterrupt):  # Ctrl-C during start-up
        _run()
    rclpy.shutdown()
    gc.freeze()  # or the exit spends its time collecting all that was imported


def _run() -> None:
    from spac_ros.node import CompletionNode

    try:
        node = CompletionNode()
    except (ParameterException, ValueError) as error:
        sys.exit(f"bad parameter: {error}")
    if node.settings.autostart:
        node.trigger_configure()
        node.trigger_activate()

    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    while not stop.is_set():
        try:
            executor.spin_once()  # the node's timers wake it
        except Exception as error:  # noqa: BLE001
            # rclpy raises here for a message that it cannot read, and for a transition that is not allowed.
            node.health.report("unusable message or request", error)
    node.on_cleanup()
    node.destroy_node()


if __name__ == "__main__":
    main()
