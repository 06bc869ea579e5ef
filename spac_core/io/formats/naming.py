"""Which files to read, and what to call their results."""

from collections import Counter
from collections.abc import Container, Iterable, Sequence
from pathlib import Path

from spac_core.io.formats import READERS, WRITERS


def cloud_files(path: Path) -> list[Path]:
    """A file itself, or the cloud files directly in a folder."""
    if not path.is_dir():
        return [path]
    files = sorted(file for file in path.iterdir() if file.suffix.lower() in READERS and not file.name.startswith("."))
    if not files:
        raise ValueError(f"the folder holds no file ending in {' '.join(READERS)}")
    return files


def name_outputs(
    inputs: Sequence[Path], folder: Path, suffix: str | None = None, writable: Container[str] = WRITERS
) -> dict[Path, Path]:
    """For each input its own file in `folder`: with its stem, and with `suffix` or else its own format or PCD.

    Of inputs that would get the same name, the first keeps it and the others have _2, _3, ... added.
    """
    names = {path: Path(path.stem + (suffix or _own_suffix(path, writable))) for path in inputs}
    # Some file systems do not tell letter cases apart.
    reserved, uses = {name.name.casefold() for name in names.values()}, Counter[str]()
    outputs = {}
    for path, name in names.items():
        key, unique = name.name.casefold(), name.name
        uses[key] += 1
        while uses[key] > 1 and (unique := f"{name.stem}_{uses[key]}{name.suffix}").casefold() in reserved:
            uses[key] += 1
        reserved.add(unique.casefold())
        outputs[path] = folder / unique
    return outputs


def identities(paths: Iterable[Path]) -> set[tuple[int, int]]:
    """What tells the existing files among `paths` apart, whatever links or letter case lead to them."""
    return {(status.st_dev, status.st_ino) for status in (path.stat() for path in paths if path.exists())}


def _own_suffix(path: Path, writable: Container[str]) -> str:
    return path.suffix.lower() if path.suffix.lower() in writable else ".pcd"
