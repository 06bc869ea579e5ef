"""Replaying a bag: the pipeline, the output bag, the scores and the report."""

from __future__ import annotations

import json
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from spac_core import __version__
from spac_core.common.files import atomic_path
from spac_core.io.bag import DETECTIONS, BagReader, BagWriter, make
from spac_core.io.bag.topics import Topics
from spac_core.io.ownership import require_own
from spac_core.pipeline import Pipeline
from spac_core.pipeline.outputs import Publisher
from spac_core.pipeline.settings import PipelineSettings
from spac_core.replay.gallery import Gallery
from spac_core.replay.labelled import LabelledScores
from spac_core.replay.located import BagPipeline
from spac_core.replay.report import write_report
from spac_core.replay.stream import BagFrame
from spac_core.replay.surfaces import SurfaceScores
from spac_core.replay.tally import Tally
from spac_core.replay.unlabelled import UnlabelledScores

if TYPE_CHECKING:
    from spac_core.completion.completer import Completer

METRICS_FORMAT = 1


class Replay:
    """The node's work on a bag, with the node's `settings`, but never short of time."""

    def __init__(
        self,
        bag: BagReader,
        topics: Topics,
        completer: Completer,
        settings: PipelineSettings | None = None,
        labelled_field_of_view: float = 360.0,
    ) -> None:
        self._bag, self._topics, self._settings = bag, topics, settings or PipelineSettings()
        self._pipeline = Pipeline(completer)
        self._frames = BagPipeline(bag, topics, self._pipeline, self._settings, self._complain)
        self._unwritten: list[tuple[str, Any]] = []
        self._publisher = Publisher(make, lambda *output: self._unwritten.append(output))
        completer.min_confidence = self._settings.min_confidence
        self._tally, self._gallery = Tally(), Gallery(completer.part_names)
        # In this order: each scorer may use what those before it found.
        self._scorers: dict[str, UnlabelledScores | LabelledScores | SurfaceScores] = {
            "without_truth": UnlabelledScores(),
            "against_labels": LabelledScores(labelled_field_of_view),
            "against_surfaces": SurfaceScores(),
        }
        self._interrupted = False
        self.messages = bag.counts[topics.clouds]
        """How many there are to complete."""

    def interrupt(self) -> None:
        """Make `run` finish after the frame in hand. Safe in a signal handler."""
        self._interrupted = True

    def run(self, out: Path, progress: Callable[[int], None] = lambda _: None) -> dict[str, Any]:
        """Write completed/, metrics.json and report.html in `out`. `progress` counts the messages done."""
        if any(file.resolve().parent == (out / "completed").resolve() for file in self._bag.files):
            raise FileExistsError(f"the results would overwrite the bag {self._bag.path}: choose another --out")
        require_own([out / "metrics.json", out / "report.html"])
        with BagWriter(out / "completed", "replay") as writer:
            self._pipeline.warm_up(self._settings.points)
            start = time.perf_counter()
            for frame in self._frames:
                if self._interrupted:
                    break
                self._play(frame, writer)
                progress(len(frame.clouds))
        metrics = self._metrics(start)
        with atomic_path(out / "metrics.json") as path:
            path.write_text(json.dumps(metrics, indent=2) + "\n", encoding="utf-8")
        write_report(out / "report.html", metrics, self._tally.timeline(), self._gallery.summary())
        return metrics

    def _play(self, frame: BagFrame, writer: BagWriter) -> None:
        start = time.perf_counter()
        if not (located := self._frames.complete(frame)):
            return
        for result in located.results:
            self._publisher.publish(frame.header, result, self._settings)
        self._tally.answered(frame, located.results, time.perf_counter() - start)
        while self._unwritten:
            topic, message = self._unwritten.pop(0)
            writer.write(f"/spac/{topic}", frame.time, message)
        if located.location.assumption:
            self._tally.problem(located.location.assumption)
        if located.location.no_odometry and self._settings.tracking:
            self._tally.problem(f"no odometry: {located.location.no_odometry}")
        scored = located.scored(self._tally.frames, self._complain)
        for scorer in self._scorers.values():
            scorer.add(scored)
        self._gallery.add(scored)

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
