from pathlib import Path

import yaml

from spac_core.live.health import WINDOW, Health
from spac_core.live.settings import NodeSettings

ROOT = Path(__file__).parents[2]


def test_warnings_are_throttled_by_kind_and_problems_pass():
    now, warnings = [0.0], []
    health = Health(warnings.append, lambda: now[0])
    health.count(received=101)
    for number in range(100):
        health.report("malformed cloud", number, refused=1)
    health.report("overload", "late", dropped=1)
    assert warnings == ["malformed cloud: 0", "overload: late"]
    assert health.problems() == ["malformed cloud: 99", "overload: late"]

    now[0] += WINDOW
    assert health.problems() == []
    assert {
        "refused": 100,
        "dropped": 1,
        "waiting": 0,
        "last_reason": "overload: late",
    }.items() <= health.figures().items()
    health.report("malformed cloud", "again")
    assert warnings[2:] == ["malformed cloud: again"]


def test_a_standing_problem_is_warned_of_once_and_ends_when_mended():
    warnings = []
    health = Health(warnings.append)
    for _ in range(3):
        health.set_standing(["no publisher"])
    assert warnings == health.problems() == ["no publisher"]
    health.set_standing([])
    assert health.problems() == []


def test_the_parameter_file_and_the_manual_hold_every_setting():
    parameters = yaml.safe_load((ROOT / "config/completion.yaml").read_text())["/**"]["ros__parameters"]
    assert parameters == NodeSettings().model_dump()
    manual = (ROOT / "docs/node.md").read_text()
    assert [name for name in parameters if f"| `{name}` |" not in manual] == []


def test_silence_and_refusing_everything_are_failures():
    now = [0.0]
    health = Health(lambda _: None, lambda: now[0])
    assert health.failure() == ""
    now[0] = 4.0
    assert health.failure().startswith("no input")
    health.received()
    health.report("malformed cloud", "too short", refused=1)
    assert health.failure().startswith("no output")
    health.answered(0.01)
    assert health.failure() == ""
