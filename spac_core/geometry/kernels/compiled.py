"""How the CPU's kernels are compiled."""

import numba

kernel = numba.njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract", "arcp", "nsz"})
