"""Procedural shapes, and the LiDAR that scans them. Ray casting needs Open3D."""
