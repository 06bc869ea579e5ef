"""Choosing where the networks run."""

import torch


def choose_device(device: str | torch.device | None) -> torch.device:
    """The named device, checked; None or "auto" is CUDA where there is one."""
    if device in (None, "auto", ""):
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    kind, _, index = str(device).partition(":")
    if kind not in ("cpu", "cuda") or (index and not index.isdecimal()):
        raise ValueError(f"unknown device {str(device)!r}: use auto, cpu, cuda or cuda:N")
    if kind == "cuda" and int(index or 0) >= torch.cuda.device_count():
        raise ValueError(
            f"device {device} was asked for, but torch sees {torch.cuda.device_count()} GPUs: use cpu or auto"
        )
    return torch.device(str(device))
