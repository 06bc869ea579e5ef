"""The loops under the geometry operations: numba on the CPU, Triton on CUDA.

Both backends have the same kernels. Each takes contiguous batches, and fills its last argument.
"""
