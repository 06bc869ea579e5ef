"""Replay: the node's work done on a bag, scored and reported, without ROS."""
