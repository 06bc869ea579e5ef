"""Whole streets, and the sweeps that a robot's LiDARs make of them."""
