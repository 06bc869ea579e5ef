import ast
import xml.etree.ElementTree as ET
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).parents[2]
# Each may import only from those before it.
LAYERS = [
    *("common", "geometry", "io", "models", "inference", "segmentation", "completion", "meshing", "editing"),
    *("tracking", "pipeline", "live", "replay", "simulate", "data", "export", "evaluate", "train", "cli"),
]


def sources():
    return {path: ast.parse(path.read_text(encoding="utf-8")) for path in (ROOT / "spac_core").rglob("*.py")}


def imports(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module.split(".")


def test_spac_core_never_imports_ros():
    ros = {entry.text for entry in ET.parse(ROOT / "package.xml").iter() if entry.tag.endswith("depend")}
    imported = {name[0] for tree in sources().values() for name in imports(tree)}
    assert "numpy" in imported
    assert not imported & (ros | {"spac_ros", "tf2_ros", "builtin_interfaces"})


def test_imports_point_downwards():
    upward = []
    for path, tree in sources().items():
        layer = path.relative_to(ROOT / "spac_core").parts[0].removesuffix(".py")
        if layer != "__init__" and path.name != "__main__.py":
            used = {name[1] for name in imports(tree) if name[0] == "spac_core" and len(name) > 1}
            upward += [(str(path), other) for other in used if LAYERS.index(other) > LAYERS.index(layer)]
    assert upward == []


def test_no_two_classes_share_a_name():
    names = Counter(node.name for tree in sources().values() for node in tree.body if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []
