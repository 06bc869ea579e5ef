"""Counts of what became of the input, and the causes of what went wrong."""

import threading
import time
from collections import Counter, deque
from collections.abc import Callable

import numpy as np

WINDOW = 5.0
"""Seconds that a problem stays current, that pass between two warnings of one kind, and that rates are taken over."""

SILENCE = 3.0
"""Seconds without a cloud after which the input counts as dead."""

_COUNTS = (
    *("received", "answered", "dropped", "refused"),
    *("objects_completed", "objects_passed_through", "objects_out_of_time"),
)
_MAX_REASON = 500  # a reason may quote a message's frame id or field names, which can be of any length


class Health:
    """Every cloud that is received ends up answered, dropped or refused. Safe to share between threads."""

    def __init__(self, warn: Callable[[str], object], clock: Callable[[], float] = time.monotonic) -> None:
        self._warn, self._clock = warn, clock
        self._lock = threading.Lock()
        self._counts = Counter(dict.fromkeys(_COUNTS, 0))
        self._latencies: deque[tuple[float, float]] = deque(maxlen=10_000)
        self._problems: dict[str, tuple[float, str]] = {}
        self._standing: list[str] = []
        self._mentioned: deque[str] = deque(maxlen=32)
        self._warned: dict[str, float] = {}
        self._last_reason = ""
        self._last_input = self._clock()
        self._last_answer = self._last_refusal = -np.inf

    def expect_input(self) -> None:
        """Start the wait for the first cloud."""
        self._last_input = self._clock()

    def received(self) -> None:
        self._last_input = self._clock()
        self.count(received=1)

    def count(self, **amounts: int) -> None:
        with self._lock:
            self._counts.update(amounts)

    def answered(self, latency: float) -> None:
        with self._lock:
            self._counts["answered"] += 1
            self._last_answer = self._clock()
            self._latencies.append((self._clock(), latency))

    def report(self, kind: str, detail: object, **amounts: int) -> None:
        """Note a problem and what it cost, as in `report("malformed cloud", error, refused=1)`."""
        now, reason = self._clock(), f"{kind}: {detail}"[:_MAX_REASON]
        with self._lock:
            self._counts.update(amounts)
            self._last_refusal = now if amounts.get("refused") else self._last_refusal
            self._problems[kind], self._last_reason = (now, reason), reason
            if now - self._warned.get(kind, -np.inf) < WINDOW:
                return
            self._warned[kind] = now
        self._warn(reason)

    def mention(self, remark: str) -> None:
        """Warn, once, of something that is no fault."""
        if remark not in self._mentioned:
            self._mentioned.append(remark)
            self._warn(remark[:_MAX_REASON])

    def set_standing(self, faults: list[str]) -> None:
        """Replace the problems that last until someone mends them. Each is warned of once, when it appears."""
        for fault in set(faults) - set(self._standing):
            self._warn(fault)
        self._standing = faults

    def problems(self) -> list[str]:
        """The standing problems, and the latest reason of each kind that is still current."""
        with self._lock:
            recent = [reason for when, reason in self._problems.values() if self._clock() - when < WINDOW]
        return self._standing + recent

    def failure(self) -> str:
        """Why nothing comes out, or nothing if something does."""
        now = self._clock()
        if now - self._last_input > SILENCE:
            return f"no input: no cloud has come for {now - self._last_input:.0f} s"
        refusing = now - self._last_refusal < SILENCE < now - self._last_answer
        return "no output: every cloud is refused" if refusing else ""

    def figures(self) -> dict[str, int | float | str]:
        with self._lock:
            counts, reason = self._counts.copy(), self._last_reason
            since = self._clock() - WINDOW
            latencies = [latency for when, latency in self._latencies if when > since]
        return {
            **counts,
            "waiting": counts["received"] - counts["answered"] - counts["dropped"] - counts["refused"],
            "rate_hz": len(latencies) / WINDOW,
            "latency_median_ms": round(1000 * float(np.median(latencies or [0])), 1),
            "latency_max_ms": round(1000 * max(latencies, default=0.0), 1),
            "last_reason": reason,
        }
