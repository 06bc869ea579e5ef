"""What only a fresh process can show."""

import json
import os
import subprocess
import sys

import pytest

PROBE = """
import gc, json, numba, threadpoolctl, torch
from dataclasses import replace
from spac_core import Completer, limit_threads
from spac_core.pipeline import FrameContext, Pipeline, cut_crops, cut_sweep
from spac_core.simulate.drive import simulate_drive

def kernels():
    found = [item for item in gc.get_objects() if issubclass(type(item), numba.core.dispatcher.Dispatcher)]
    return {f"{kernel.__name__}{signature}" for kernel in found for signature in kernel.signatures}

limit_threads(1)
drive, pipeline = list(simulate_drive(2)), Pipeline(Completer.load(device="cpu"))
pipeline.warm_up()
warm = kernels()
for kind in ("float32", "float64"):
    for number, frame in enumerate(drive):
        crops, sweep = (replace(cloud, points=cloud.points.astype(kind)) for cloud in (frame.crops, frame.sweep))
        sweeps = [cut_sweep(pipeline.completer, sweep, detections=given) for given in (None, frame.labels)]
        for form, scan in enumerate([cut_crops(crops), *sweeps]):
            pipeline.complete([replace(scan, context=FrameContext((kind, form), number / 10))])
pools = [torch.get_num_threads(), *(pool["num_threads"] for pool in threadpoolctl.threadpool_info())]
pools += [numba.get_num_threads()] if numba.np.ufunc.parallel._is_initialized else []
print(json.dumps({"late": sorted(kernels() - warm), "pools": pools}))
"""


@pytest.fixture(scope="module")
def probe(pytestconfig):
    pytest.importorskip("open3d")
    many = os.environ | dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "4")
    return json.loads(subprocess.check_output([sys.executable, "-c", PROBE], env=many, cwd=pytestconfig.rootpath))


def test_every_pool_obeys_the_limit_on_threads(probe):
    assert set(probe["pools"]) == {1}


def test_no_kernel_is_left_to_compile_after_the_warm_up(probe):
    assert probe["late"] == []
