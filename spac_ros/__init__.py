"""The ROS 2 node: the only code that imports ROS."""
