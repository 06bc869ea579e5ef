"""Choosing where the networks run."""

import ctypes
from importlib.util import find_spec


class Device(str):
    """cpu, cuda or cuda:N. torch takes it wherever it takes a device."""

    @property
    def type(self) -> str:
        return self.partition(":")[0]


def choose_device(device: object) -> Device:
    """The named device, checked; None or "auto" is CUDA where there is one."""
    name = str(device or "auto")
    if name == "auto":
        return Device("cuda" if _gpus() else "cpu")
    kind, _, index = name.partition(":")
    if kind not in ("cpu", "cuda") or (index and not index.isdecimal()):
        raise ValueError(f"unknown device {name!r}: use auto, cpu, cuda or cuda:N")
    if kind == "cuda" and int(index or 0) >= _gpus():
        cause = f"torch sees {_gpus()} GPUs" if find_spec("torch") else "GPUs need torch, which is not installed"
        raise ValueError(f"device {name} was asked for, but {cause}: use cpu or auto")
    return Device(name)


def _gpus() -> int:
    """torch takes a second to import, so it is asked only where there is a driver."""
    if not (find_spec("torch") and any(map(_loads, ("libcuda.so.1", "nvcuda.dll", "libamdhip64.so")))):
        return 0
    import torch

    return torch.cuda.device_count() if torch.cuda.is_available() else 0


def _loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True
