"""What a live node does, without ROS: queueing, pairing, shedding load and keeping count."""
