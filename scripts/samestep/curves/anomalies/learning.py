"""A run that does not learn, and one that goes on to learn only its training set."""

import math
from collections.abc import Iterator

import numpy as np

from samestep import configs
from samestep.curves import budget
from samestep.curves.anomalies.finding import Finding
from samestep.curves.anomalies.robust import levels, median, noise
from samestep.curves.anomalies.signals import Signal, Signals

_LEAST_POINTS = 8
_CLASSES = ("num_classes", "n_classes", "num_labels", "nc", "vocab_size")


def not_learning(signals: Signals) -> Iterator[Finding]:
    losses = [] if signals.moving_target else signals.losses
    if not losses or min(map(len, losses)) < _LEAST_POINTS or _too_early(signals, losses[0]):
        return
    loss = losses[0]
    classes = _chance_level(signals, loss)
    score = signals.score
    if score is not None and (stuck := _one_answer(signals, score, loss)) is not None:
        yield stuck
        return
    # Shuffled labels still teach how common each class is: the loss dips, and the score does not.
    dipped = classes or (score is not None and len(score) >= _LEAST_POINTS and _only_dipped(loss))
    share = 0.15 if classes else 0.05 if dipped else 0.03
    guessing = _guessing(signals, loss)
    classes = classes or guessing
    # A loss that only came down to a uniform guess has learnt nothing, however far it fell.
    if not guessing and not all(_is_flat(item, share) for item in losses):
        return
    others = [item.finite for item in signals.held_out_losses if len(item.finite) > 1]
    if not (dipped or classes) and not all(_is_flat(item, 0.1) for item in others):
        return
    # Outputs that are all but uniform have an arbitrary largest one, so their score wanders.
    arbitrary = classes is not None and _no_better_than_uniform(loss, classes)
    if score is not None and not arbitrary and _improves(score, 0, 0.1):
        return
    first, last, _ = _ends(loss)
    evidence = (
        f"{loss.key}, smoothed, is {loss.show(first)} early on and {loss.show(last)} by "
        f"{loss.place(-1)}."
    )
    if classes:
        evidence += f" That is ln {classes}, the loss of a uniform guess among {classes} classes."
    if score is not None:
        began, ended, _ = _ends(score)
        evidence += f" {score.key} goes from {score.show(began)} to {score.show(ended)}."
    yield Finding("not-learning", loss.place(0), evidence, loss.key, until=loss.last)


def _too_early(signals: Signals, loss: Signal) -> bool:
    """The log is the tail of a longer training, or the rate is still warming up."""
    if loss.positions[0] > 0.3 * loss.last:
        return True
    rate = signals.rate
    if rate is not None and len(rate) > 2 and rate.values[-1] > rate.values[:-1].max():
        return True
    planned = budget.budget(signals.run)
    reached = planned and budget.reach(signals.run, planned.axis)
    # Many a healthy run starts with a plateau, so one that is still going gets longer.
    if budget.finished(signals.run) is not False:
        return False
    return len(loss) < 30 if planned is None or not reached else reached < 0.15 * planned.length


def _ends(signal: Signal, begin: int = 0) -> tuple[float, float, float]:
    """The level at the start and at the end, and the standard error of their difference."""
    values = signal.values[begin:]
    head, tail = (min(max(len(values) // part, 1), 2000) for part in (8, 4))
    error = 1.25 * noise(values[-2000:]) * math.sqrt(1 / head + 1 / tail)
    return median(values[:head]), median(values[-tail:]), error


def _is_flat(loss: Signal, share: float) -> bool:
    """No fall by `share` of the level, and enough points to rule a large one out."""
    first, last, error = _ends(loss)
    size, sd = abs(last), noise(loss.values[-2000:])
    # A quick learner has done everything within its first few points.
    if loss.values[0] - last > max(4 * sd, 2 * share * size):
        return False
    if last - first > max(4 * error, 0.25 * size):
        return False
    fall = first - last
    # A short log may be a slow start, so a hint of a fall is enough there.
    chance = (2 if len(loss) < 200 else 3) * error
    return fall <= max(share * size, chance) and fall + 2 * error <= max(0.3 * size, 1e-12)


def _guessing(signals: Signals, loss: Signal) -> int | None:
    """The number of classes, if the score and the loss both end where a uniform guess would."""
    score = signals.score
    if score is None or score.sign == 1 or len(score) < _LEAST_POINTS:
        return None
    level = _ends(loss)[1]
    classes = round(math.exp(min(level, 20)))
    if classes < 2 or abs(level / math.log(classes) - 1) > 0.03:
        return None
    accuracy = -_ends(score)[1]
    return classes if 0.6 < accuracy * classes < 1.4 - 0.5 / classes else None


def _one_answer(signals: Signals, score: Signal, loss: Signal) -> Finding | None:
    """A score that repeats to the last digit, as that of a model with one answer for all does.

    Its loss does fall at first, while it learns how common each answer is.
    """
    values = score.values
    if score.sign == 1 or len(values) < _LEAST_POINTS:
        return None
    level = median(values)
    same = values == level
    whole = 1 if values.min() >= -1 else 100
    if same.mean() < 0.7 or not same[-3:].any() or not 0 < -level < 0.9 * whole:
        return None
    # A score that is logged with two digits also repeats once it has converged.
    rounded = np.allclose(values * 100 / whole, np.round(values * 100 / whole), rtol=0)
    if (rounded and not same[0]) or level - values.min() > 0.02 * whole:
        return None
    last = _ends(loss)[1]
    # A slow starter has one answer too, but its losses are still on their way down.
    losses = [loss, *(item.finite for item in signals.held_out_losses if len(item.finite) > 3)]
    if last < 0.5 * loss.start or any(map(_still_falls, losses)):
        return None
    evidence = (
        f"{score.key} is exactly {score.show(level)} at {same.sum()} of its {len(values)} points, "
        f"as when a model gives every input the same answer. {loss.key} goes from "
        f"{loss.show(loss.start)} to about {loss.show(last)} and has levelled off."
    )
    return Finding("not-learning", loss.place(0), evidence, loss.key, until=loss.last)


def _still_falls(loss: Signal) -> bool:
    middle, last, error = _ends(loss, len(loss) // 2)
    return middle - last > max(3 * error, 0.004 * abs(last))


def _no_better_than_uniform(loss: Signal, classes: int) -> bool:
    """Whether the loss began at a uniform guess's and, within its error, is no lower now."""
    uniform, late = math.log(classes), loss.values[len(loss) // 2 :]
    error = noise(late[-2000:]) / math.sqrt(len(late))
    began_there = abs(_ends(loss)[0] / uniform - 1) < 0.03
    return began_there and uniform - float(late.mean()) <= min(3 * error, 0.005 * uniform)


def _only_dipped(loss: Signal) -> bool:
    """Whether the last three quarters of the loss lie at one level."""
    first, last, error = _ends(loss, len(loss) // 4)
    return len(loss) >= 20 and first - last <= max(
        0.01 * abs(last), min(2 * error, 0.03 * abs(last))
    )


def _chance_level(signals: Signals, loss: Signal) -> int | None:
    """The number of classes whose uniform guess the loss has sat at, not merely passed through."""
    quarters = levels(loss.values, 4)[0][1:].tolist()
    stated = configs.setting(signals.run.config, _CLASSES)
    # Without a score to show that it classifies, a loss may be near a small logarithm by chance.
    usual = (2, 3, 4, 5, 10, 100, 1000) if signals.score else (2, 10, 100, 1000)
    for classes in (int(stated),) if stated else usual:
        if classes > 1 and all(abs(level / math.log(classes) - 1) < 0.015 for level in quarters):
            return classes
    return None


def _improves(score: Signal, begin: int, share: float) -> bool:
    """Whether the score gains from `begin` on by more than its noise and `share` of its size."""
    if begin >= len(score) - 1:
        return False
    first, last, error = _ends(score, begin)
    # Near chance, a few points of accuracy are a large share of next to nothing.
    size = max(abs(first), 0.5) if abs(first) <= 1 else abs(first)
    return first - last > max(3 * error, share * size)


def overfit(signals: Signals) -> Iterator[Finding]:
    if signals.moving_target:
        return
    score = signals.score if signals.score and signals.is_held_out(signals.score) else None
    judges = [loss.finite for loss in signals.held_out_losses] or ([score] if score else [])
    turns = [turn for judge in judges if (turn := _turn(judge)) is not None]
    if not judges or len(turns) < len(judges) or not signals.training_losses:
        return
    judge, (best, end), training = judges[0], turns[0], signals.training_losses[0].finite
    since = _same_moment(training, judge, best)
    if since is None or len(training) - since < 3:
        return
    near = max(len(training) // 50, 1)
    then = median(training.values[max(since - near + 1, 0) : since + near])
    _, now, error = _ends(training, since)
    if then - now <= max(error, 0.02 * abs(then)):
        return
    evidence = (
        f"{judge.key} is best at {judge.place(best)} ({judge.show(judge.values[best])}) and about "
        f"{judge.show(end)} by {judge.place(-1)}, while {training.key} falls from "
        f"{training.show(then)} to {training.show(now)}."
    )
    if score is not None and score is not judge:
        scored = _same_moment(score, judge, best)
        gains = scored is not None and _improves(score, scored, 0.02)
        top = int(score.values.argmin())
        suffers = _ends(score)[1] - score.values[top] > 0.03 * abs(score.values[top])
        low = judge.values[best]
        if not suffers and end - low < 0.3 * max(abs(low), judge.progress(low)):
            return  # a held-out loss often creeps up as a model that is no worse grows confident
        evidence += (
            f" {score.key} is best at {score.place(top)} ({score.show(score.values[top])}) and "
            f"ends at {score.show(score.values[-1])}"
        )
        evidence += ", so the model is overconfident rather than worse." if gains else "."
    yield Finding("overfit", judge.place(best), evidence, judge.key, until=judge.last)


def _turn(judge: Signal) -> tuple[int, float] | None:
    """The best point and the last level, if the metric has clearly got worse in between."""
    values = judge.values
    if len(values) < 5:
        return None
    smooth, size = levels(values, 100, least_size=3 if len(values) >= 30 else 1)
    block = int(smooth.argmin())
    near = max(block - 1, 0) * size
    best = near + int(values[near : (block + 2) * size].argmin())
    level, end = float(smooth[block]), median(values[-max(len(values) // 10, 3) :])
    gained = judge.progress(level)
    large = max(0.05 * abs(level), min(0.2 * gained, max(0.08 * gained, 0.15 * abs(level))))
    if len(values) - best <= 3 or end - level <= max(large, 4 * noise(values[best:][-2000:])):
        return None
    return best, end


def _same_moment(signal: Signal, other: Signal, index: int) -> int | None:
    """The point of `signal` that goes with point `index` of `other`."""
    if signal.axis == other.axis:
        return signal.index_at(other.positions[index])
    epochs, epoch = signal.series.epoch, other.place(index).epoch
    return None if epochs is None or epoch is None else int(np.searchsorted(epochs, epoch))
