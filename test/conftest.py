"""Fixtures that every area shares. Imports wait until a fixture is used, so that collection stays quick."""

import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def completer():
    """The shipped model, on the CPU."""
    from spac_core import Completer

    return Completer.load(device="cpu")


@pytest.fixture(scope="session")
def data_dir():
    """The folder of public test data."""
    if not os.environ.get("SPAC_DATA"):
        pytest.skip("SPAC_DATA does not name a folder of test data")
    return Path(os.environ["SPAC_DATA"])


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    """Each device that this machine has."""
    import torch

    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("no GPU")
    return request.param
