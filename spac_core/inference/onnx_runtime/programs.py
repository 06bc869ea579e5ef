"""A traced step on disk. It holds no weights, so one program serves all weights of the same sizes."""

from __future__ import annotations

import hashlib
import json
import os
import zipfile
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from spac_core.common.files import atomic_path
from spac_core.inference.runner import StepName
from spac_core.models.weights_file import SHIPPED, StoredWeights

SHIPPED_PROGRAMS = SHIPPED / "programs"


class TracingError(Exception):
    """There is no program for some weights, and none can be made here."""


class Program(NamedTuple):
    plan: dict[str, Any]
    """`inputs` and `outputs` by name, the step's `about`, and `stages`, each with inputs and outputs of its own.

    A stage is a CPU `kernel`, with the `shape` and `dtype` of one cloud's output; or else the next of the graphs, with
    the shapes of its `weights`.
    """
    graphs: list[bytes]
    """ONNX models."""

    @classmethod
    def read(cls, path: Path) -> Program:
        with zipfile.ZipFile(path) as archive:
            plan, *graphs = map(archive.read, archive.namelist())
        return cls(json.loads(plan), graphs)

    def write(self, path: Path) -> None:
        members = {"plan.json": json.dumps(self.plan).encode()} | {f"{i}.onnx": g for i, g in enumerate(self.graphs)}
        with atomic_path(path) as temporary, zipfile.ZipFile(temporary, "w") as archive:
            for name, content in members.items():
                archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)


def program_name(step: StepName, config: dict[str, Any]) -> str:
    """The file name of a step's program, from the part of a model's config that shapes it."""
    own = {"vote": config.get("proposals") or config, "generate": config | {"proposals": None}}
    settings = json.dumps(own.get(step, config.get("pose")), sort_keys=True)
    return f"{step}-{hashlib.sha256(settings.encode()).hexdigest()[:16]}.zip"


def find_program(step: StepName, weights: StoredWeights) -> Program:
    """Shipped, or cached, or else traced now. Raises TracingError, or ValueError for weights that make no model."""
    name = program_name(step, weights.config)
    if (SHIPPED_PROGRAMS / name).is_file():
        return Program.read(SHIPPED_PROGRAMS / name)
    cached = cache_folder() / name
    with suppress(OSError, ValueError, zipfile.BadZipFile):
        return Program.read(cached)
    try:
        from spac_core.inference.onnx_runtime.tracing import trace
        from spac_core.inference.steps import make_step
    except ImportError as error:
        raise TracingError(
            f"the weights {weights.path} have other sizes than the shipped ones, and must be traced once: install "
            f"{error.name}, or load them on a machine that has it and copy its {cached.parent}"
        ) from error
    program = trace(make_step(step, weights.path))
    with suppress(OSError):  # a read-only home folder costs only time
        program.write(cached)
    return program


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "spac_ros", _code_digest())  # noqa: PTH111


@cache
def _code_digest() -> str:
    """Of the code that is traced, so that no program outlives its definition."""
    package = Path(__file__).parents[2]
    sources = sorted(
        path for folder in ("geometry", "models", "inference") for path in (package / folder).rglob("*.py")
    )
    return hashlib.sha256(b"".join(map(Path.read_bytes, sources))).hexdigest()[:16]
