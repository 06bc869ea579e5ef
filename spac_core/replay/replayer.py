"""Replaying a bag: the pipeline, the output bag, the scores and the report."""

from __future__ import annotations

import json
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from spac_core import __version__
from spac_core.common.files import atomic_path
from spac_core.io.bag import DETECTIONS, BagReader
from spac_core.io.bag.topics import Topics
from spac_core.io.object_lines import OBJECTS_FILE
from spac_core.io.ownership import require_own
from spac_core.pipeline import Pipeline
from spac_core.pipeline.settings import PipelineSettings
from spac_core.replay.foresight import ForesightScores
from spac_core.replay.gallery import Gallery
from spac_core.replay.labelled import LabelledScores
from spac_core.replay.located import BagPipeline, LocatedFrame
from spac_core.replay.occupancy import OccupancyScores
from spac_core.replay.recorder import Extras, Recorder, recording
from spac_core.replay.report import write_report
from spac_core.replay.scored_frame import ScoredFrame
from spac_core.replay.stream import BagFrame
from spac_core.replay.surfaces import SurfaceScores
from spac_core.replay.tally import Tally
from spac_core.replay.top_view import TopView
from spac_core.replay.unlabelled import UnlabelledScores

if TYPE_CHECKING:
    from spac_core.completion.completer import Completer

METRICS_FORMAT = 2
_NO_EXTRAS = Extras()

_Outcome = tuple[LocatedFrame | None, float]
"""A frame's results, if it could be used, and the seconds of CPU time that they took.

The wall clock would also count the waits for this replay's other threads, which the node does not have.
"""


class Scorer(Protocol):
    def add(self, scored: ScoredFrame) -> None: ...

    def summary(self) -> dict[str, Any] | None: ...


class Replay:
    """The node's work on a bag, with the node's `settings`, but never short of time.

    Three frames are in hand at once: the caller's thread reads, cuts and writes, a second completes, a third scores.
    """

    def __init__(
        self,
        bag: BagReader,
        topics: Topics,
        completer: Completer,
        settings: PipelineSettings | None = None,
        labelled_field_of_view: float = 360.0,
        extras: Extras = _NO_EXTRAS,
    ) -> None:
        self._bag, self._topics, self._settings, self._extras = bag, topics, settings or PipelineSettings(), extras
        self._pipeline = Pipeline(completer)
        self._frames = BagPipeline(bag, topics, self._pipeline, self._settings, self._complain)
        completer.min_confidence = self._settings.min_confidence
        self._tally = Tally()
        # In this order: each scorer may use what those before it found.
        self._scorers: dict[str, Scorer] = {
            "without_truth": UnlabelledScores(),
            "foresight": ForesightScores(),
            "against_labels": LabelledScores(labelled_field_of_view),
            "occupancy": OccupancyScores(labelled_field_of_view),
            "against_surfaces": SurfaceScores(),
        }
        self._views: dict[str, Scorer] = {"gallery": Gallery(completer.part_names), "drive": TopView()}
        self._interrupted = False
        self.messages = bag.counts[topics.clouds]
        """How many there are to complete."""

    def interrupt(self) -> None:
        """Make `run` finish after the frame in hand. Safe in a signal handler."""
        self._interrupted = True

    def run(self, out: Path, progress: Callable[[int], None] = lambda _: None) -> dict[str, Any]:
        """Write completed/, objects.jsonl, metrics.json and report.html in `out`. `progress` counts messages."""
        if any(file.resolve().parent == (out / "completed").resolve() for file in self._bag.files):
            raise FileExistsError(f"the results would overwrite the bag {self._bag.path}: choose another --out")
        require_own(out / name for name in ("metrics.json", "report.html", OBJECTS_FILE))
        with (
            recording(out, self._topics, self._extras) as recorder,
            ThreadPoolExecutor(1, "completion") as completing,
            ThreadPoolExecutor(1, "scoring") as scoring,
        ):
            completing.submit(self._pipeline.warm_up, self._settings.points).result()
            start, scores = time.perf_counter(), scoring.submit(lambda: None)
            for frame, (located, seconds) in self._outcomes(completing):
                scores.result()
                if self._interrupted:
                    break
                recorder.copy_inputs(frame)
                if located:
                    scores = scoring.submit(self._score, self._answer(located, seconds, recorder))
                progress(len(frame.clouds))
            scores.result()
        metrics = self._metrics(start)
        with atomic_path(out / "metrics.json") as path:
            path.write_text(json.dumps(metrics, indent=2) + "\n", encoding="utf-8")
        views = {name: view.summary() for name, view in self._views.items()}
        write_report(out / "report.html", {"metrics": metrics, "timeline": self._tally.timeline(), **views})
        return metrics

    def _outcomes(self, completing: ThreadPoolExecutor) -> Iterator[tuple[BagFrame, _Outcome]]:
        """In order. While one is given, the next is being completed."""
        waiting: list[tuple[BagFrame, Future[_Outcome]]] = []
        for frame in self._frames:
            start, located = time.thread_time(), self._frames.prepare(frame)
            waiting.append((frame, completing.submit(self._finish, located, time.thread_time() - start)))
            if len(waiting) > 1:
                earlier, outcome = waiting.pop(0)
                yield earlier, outcome.result()
        yield from ((frame, outcome.result()) for frame, outcome in waiting)

    def _finish(self, located: LocatedFrame | None, seconds: float) -> _Outcome:
        start = time.thread_time()
        return located and self._frames.finish(located), seconds + time.thread_time() - start

    def _answer(self, located: LocatedFrame, seconds: float, recorder: Recorder) -> ScoredFrame:
        start, frame, location = time.thread_time(), located.frame, located.location
        recorder.publish(frame, located.results, self._settings)
        self._tally.answered(frame, located.results, seconds + time.thread_time() - start)
        recorder.write(frame, located.results, self._tally.frames)
        if location.assumption:
            self._tally.problem(location.assumption)
        if location.no_odometry and self._settings.tracking:
            self._tally.problem(f"no odometry: {location.no_odometry}")
        return located.scored(self._tally.frames, self._complain)

    def _score(self, scored: ScoredFrame) -> None:
        for scorer in (*self._scorers.values(), *self._views.values()):
            scorer.add(scored)

    def _complain(self, topic: str, error: Exception) -> None:
        self._tally.problem(f"{topic}: {error}")
        if topic == self._topics.clouds:
            self._tally.refused(1)

    def _metrics(self, start: float) -> dict[str, Any]:
        scores = {name: scorer.summary() for name, scorer in self._scorers.items()}
        seconds, recorded = time.perf_counter() - start, self._tally.recorded_seconds
        return {
            "format": METRICS_FORMAT,
            "version": __version__,
            "bag": str(self._bag.path),
            "input": self._topics.form,
            "topics": self._topics.named(),
            "device": str(self._pipeline.completer.device),
            "tracking": self._settings.tracking,
            "status": "interrupted" if self._interrupted else "cut off" if self._bag.damage else "complete",
            "notes": self._notes(scores),
            **self._tally.summary(),
            "speed": {
                "recorded_s": round(recorded, 3),
                "replay_s": round(seconds, 3),
                "ratio": round(recorded / seconds, 3),
            },
            **scores,
        }

    def _notes(self, scores: dict[str, Any]) -> list[str]:
        topics, done = self._topics, f"These results are for the {self._tally.frames} frames done."
        unused = sorted(set(self._bag.topics_of(DETECTIONS)) - {topics.labels, topics.detections})
        notes = {
            f"The replay was interrupted. {done}": self._interrupted,
            f"{self._bag.describe_damage()}. {done}": self._bag.damage,
            "The labelled boxes chose the points, so the scores flatter the model.": (
                topics.labels and topics.labels == topics.detections
            ),
            f"No boxes on {topics.labels} matched a cloud's stamp; see --stamp-tolerance.": (
                topics.labels and not scores["against_labels"]
            ),
            f"No surface on {topics.truth} matched an object.": topics.truth and not scores["against_surfaces"],
            f"The boxes on {', '.join(unused)} were not used; name them with --detections or --labels.": unused,
        }
        return [note for note, applies in notes.items() if applies]
