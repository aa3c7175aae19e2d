"""Silence that is too long for a run's own rhythm."""

import numpy as np

from samestep.curves.anomalies.finding import Finding
from samestep.curves.anomalies.robust import median
from samestep.curves.anomalies.signals import Signals
from samestep.wording import duration

# TensorBoard's writers flush every two minutes.
_LEAST_SECONDS = 300.0
# W&B writes its run file a block at a time.
_LEAST_FOR_WANDB_FILES = 1800.0
_WITHOUT_RHYTHM = 3600.0


def patience(signals: Signals, seen_pause: float | None = None) -> tuple[float, str]:
    """How long the run may stay silent, and why. `seen_pause` is one that a watch has seen."""
    main, run = signals.main, signals.run
    in_blocks = run.source == "wandb" and not run.address.startswith("wandb:")
    least = max(_LEAST_FOR_WANDB_FILES if in_blocks else _LEAST_SECONDS, 3 * (seen_pause or 0))
    times = None if main is None else main.series.time
    pauses = np.empty(0) if times is None else np.diff(times[-20_000:])
    pauses = pauses[pauses > 0]
    if len(pauses):
        usual = median(pauses[-200:])
        # Evaluations and checkpoints come back. The one longest pause may have been an outage.
        longest = float(np.sort(pauses)[-2 if len(pauses) > 20 and pauses.max() > 1800 else -1])
        limit = max(least, 5 * usual, 2.5 * longest)
        return limit, f"it usually logs every {duration(usual)}"
    if seen_pause:
        return least, f"it has paused for up to {duration(seen_pause)}"
    return _WITHOUT_RHYTHM, "its rhythm is not known, as its log has no timestamps"


def stalled(signals: Signals, silence: float, why: str) -> Finding:
    end = signals.end
    since = "" if end is None else f" since {end}"
    return Finding(
        "stalled", end, f"Nothing has been logged for {duration(silence)}{since}; {why}.", None
    )
