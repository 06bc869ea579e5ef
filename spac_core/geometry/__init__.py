"""Boxes, frames and the point kernels: sampling, neighbours, the edge detector and Chamfer."""
