import ast
import xml.etree.ElementTree as ET
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_spac_core_never_imports_ros():
    ros = {entry.text for entry in ET.parse(ROOT / "package.xml").iter() if entry.tag.endswith("depend")}
    imported = set()
    for path in (ROOT / "spac_core").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                imported |= {alias.name.split(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                imported.add(node.module.split(".")[0])
    assert "numpy" in imported
    assert not imported & (ros | {"spac_ros", "tf2_ros", "builtin_interfaces"})
