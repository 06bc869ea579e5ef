"""Where each data set, as it is published, keeps the files of a split."""

import hashlib
import math
from pathlib import Path
from typing import NamedTuple, TypeVar

from pydantic import BaseModel, TypeAdapter, ValidationError

from spac_core.data.shapes.config import ShapeDataConfig
from spac_core.data.shapes.meshes import MESHES
from spac_core.data.shapes.synsets import CATEGORIES
from spac_core.io.formats import READERS

Listing = TypeVar("Listing")

_PCN_TRAINING_VIEWS = 8


class Entry(NamedTuple):
    name: str
    """Unique, and usable as a relative path, such as 02958343/1a2b."""
    category: str
    complete: Path
    partials: tuple[Path, ...] = ()


def list_split(config: ShapeDataConfig, root: Path, split: str) -> list[Entry]:
    """The shapes of train, val, test or unseen that are in the config's categories; there may be none."""
    if not root.is_dir():
        raise FileNotFoundError(f"{root} is not a folder: give the data set's folder as --data")
    layout = {"pcn": _pcn, "shapenetpart": _shapenetpart, "folder": _folder}.get(config.layout, _shapenet)
    entries = layout(config, root, split)
    known = {entry.category for entry in entries}
    if known and (unknown := set(config.categories) - known - set(CATEGORIES.values())):
        raise ValueError(f"{root} has no category {min(unknown)!r}: choose from {', '.join(sorted(known))}")
    return [entry for entry in entries if entry.category in (config.categories or known)]


class _PcnCategory(BaseModel):
    taxonomy_id: str
    train: list[str] = []
    val: list[str] = []
    test: list[str] = []


def _pcn(config: ShapeDataConfig, root: Path, split: str) -> list[Entry]:
    entries = []
    for category in _read_json(_index(root, "PCN.json", config), list[_PcnCategory]):
        for shape in getattr(category, split):
            name = f"{category.taxonomy_id}/{shape}"
            views = range(_PCN_TRAINING_VIEWS if split == "train" else 1)
            partials = tuple(root / f"{split}/partial/{name}/{view:02d}.pcd" for view in views)
            entries.append(_synset_entry(name, root / f"{split}/complete/{name}.pcd", partials))
    return entries


def _shapenet(config: ShapeDataConfig, root: Path, split: str) -> list[Entry]:
    folder = "ShapeNet-Unseen21" if split == "unseen" else f"ShapeNet-{config.layout[-2:]}"
    listing = "train.txt" if split in ("train", "val") else "test.txt"
    if split != "unseen" and (root / listing).is_file():
        folder = "."
    files = _index(root, f"{folder}/{listing}", config).read_text(encoding="utf-8-sig", errors="replace").split()
    clouds = root / "shapenet_pc"
    entries = [_synset_entry(Path(file).stem.replace("-", "/", 1), clouds / file) for file in files]
    return _divide(entries, config.held_out, ("val",))[split] if listing == "train.txt" else entries


def _shapenetpart(config: ShapeDataConfig, root: Path, split: str) -> list[Entry]:
    listing = _index(root, f"train_test_split/shuffled_{split}_file_list.json", config)
    names = [Path(item.removeprefix("shape_data/")) for item in _read_json(listing, list[str])]
    # The release with normals has one text file for each shape, and no folder of points.
    form = "{0.parent}/points/{0.name}.pts" if any(root.glob("*/points")) else "{0}.txt"
    return [_synset_entry(name.as_posix(), root / form.format(name)) for name in names]


def _folder(config: ShapeDataConfig, root: Path, split: str) -> list[Entry]:
    """Meshes and clouds at any depth; the first folder is the category. Folders named for splits are honoured."""
    own = [name for name in ("train", "val", "test") if (root / name).is_dir()]
    folder = root / (split if split in own else "train" if "train" in own else "")
    entries = []
    for path in sorted(folder.rglob("*")):
        parts = path.relative_to(folder).parts
        if path.suffix.lower() in {*READERS, *MESHES} and not any(part.startswith(".") for part in parts):
            entries.append(Entry("/".join(parts), parts[0] if len(parts) > 1 else "shapes", path))
    if split in own and split != "train":
        return entries
    entries = [entry for entry in entries if "train" in own or entry.category not in own]
    return _divide(entries, config.held_out, tuple(name for name in ("val", "test") if name not in own))[split]


def _divide(entries: list[Entry], share: float, lacking: tuple[str, ...]) -> dict[str, list[Entry]]:
    """Set shapes aside by a hash of their names, so that neither the seed nor the machine changes a split."""
    ranked = sorted(entries, key=lambda entry: hashlib.sha256(entry.name.encode(errors="replace")).digest())
    count = math.ceil(share * len(entries))
    splits = {name: sorted(ranked[i * count : (i + 1) * count]) for i, name in enumerate(lacking)}
    return splits | {"train": sorted(ranked[len(lacking) * count :])}


def _synset_entry(name: str, complete: Path, partials: tuple[Path, ...] = ()) -> Entry:
    synset = name.split("/", maxsplit=1)[0]
    return Entry(name, CATEGORIES.get(synset, synset), complete, partials)


def _index(root: Path, name: str, config: ShapeDataConfig) -> Path:
    if not (root / name).is_file():
        raise FileNotFoundError(f"{root / name} is missing, so {root} is not a data set in the {config.layout} layout")
    return root / name


def _read_json(path: Path, kind: type[Listing]) -> Listing:
    try:
        return TypeAdapter(kind).validate_json(path.read_text(encoding="utf-8-sig", errors="replace"))
    except ValidationError as error:
        raise ValueError(f"{path} is damaged: {error.errors()[0]['msg']}") from error
