"""Cloud files, the PointCloud2 codec, ROS messages and bags, none of which needs ROS."""
