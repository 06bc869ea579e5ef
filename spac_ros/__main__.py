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
    # Intel's and LLVM's OpenMP spin for 200 ms after each job, which at 10 Hz takes the robot's cores for good.
    os.environ.setdefault("KMP_BLOCKTIME", "10")
    # rclpy's handlers would pull the context from under the worker while it publishes.
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    with suppress(KeyboardInterrupt):  # Ctrl-C during start-up
        _run()
    rclpy.shutdown()
    gc.freeze()  # or the exit spends a second collecting all that torch imported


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
