import subprocess
import sys

PROBE = """
import numba, numpy, threadpoolctl, torch
from spac_core import Completer, limit_threads
from spac_core.pipeline import Pipeline
limit_threads(1)
Pipeline(Completer.load(device="cpu")).warm_up()
assert torch.get_num_threads() == 1
assert {pool["num_threads"] for pool in threadpoolctl.threadpool_info()} == {1}
assert not numba.np.ufunc.parallel._is_initialized, "numba's own pool ignores the limit"
"""


def test_every_pool_that_the_pipeline_loads_obeys_the_limit(pytestconfig, monkeypatch):
    for name in ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        monkeypatch.setenv(name, "4")
    subprocess.run([sys.executable, "-c", PROBE], check=True, cwd=pytestconfig.rootpath)
