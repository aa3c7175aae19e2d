import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from samestep.curves.anomalies import find_anomalies
from samestep.curves.anomalies.finding import CODES
from samestep.model import Restart, Run, Series
from samestep.project import validator
from support.trainings import falling, run_of

NAN = math.nan
STEPS = np.arange(1, 1001)
COSINE = 1e-3 * (1 + np.cos(np.pi * STEPS / 1000)) / 2
RANDOM = np.random.default_rng(1)
NORMS = RANDOM.lognormal(0, 0.2, 1000)


def found(metrics, **about):
    return [(item.code, item.step) for item in find_anomalies(run_of(metrics, **about))]


def changed(values, first, last, new):
    """`values` with those at steps `first` to `last` replaced."""
    values = np.array(values, float)
    values[first - 1 : last] = new
    return values


def test_the_schema_lists_every_code():
    assert validator("diagnose").schema["$defs"]["finding"]["properties"]["code"]["enum"] == [
        *CODES
    ]


HEALTHY = {
    "long-tailed batches": {"loss": falling(noise=0, floor=0.01) * RANDOM.lognormal(0, 1, 1000)},
    "a negative loss": {"loss": falling() - 5},
    "a loss that crosses zero": {"loss": falling() - 1},
    "a rate drop": {
        "loss": falling() - 0.3 * (STEPS > 500),
        "lr": np.where(STEPS > 500, 0.01, 0.1),
    },
    "an absent class": {"loss": falling(), "val/iou_boat": [NAN] * 10, "val/ap_car": [0.2, NAN]},
    "NaN between evaluations": {
        "loss": falling(),
        "val_loss": np.where(STEPS % 90, NAN, falling()),
    },
    "a best loss that starts infinite": {
        "loss": falling(),
        "best_val_loss": [math.inf, math.inf, 1],
    },
    "a loss scaler's skipped steps": {
        "loss": falling(),
        "grad_norm": changed(changed(NORMS, 1, 6, math.inf), 1000, 1000, NAN),
    },
    "a lone large gradient": {"loss": falling(), "grad_norm": changed(NORMS, 400, 400, 500)},
    "warm restarts": {
        "loss": falling() + 0.6 * (STEPS > 500) * np.exp(-abs(STEPS - 500) / 60),
        "lr": np.tile(COSINE[::2], 2),
    },
    "a rising KL term": {"loss": falling(), "kl_loss": STEPS / 100},
    "adversarial losses": {"d_loss": changed(NORMS, 500, 510, 9), "g_loss": STEPS / 100},
    "reinforcement": {"value_loss": STEPS * NORMS, "ep_rew_mean": -falling()},
    "a quick learner": {"loss": [2.3, *falling(49, 0.002) / 1000 + 0.1]},
    "a fitted model's small gradients": {"loss": 0.97**STEPS, "grad_norm": 0.97**STEPS},
    "a rate rounded to zero": {"loss": falling(), "lr": np.round(COSINE / 30, 5)},
    "a cache that fills": {"loss": falling(), "memory": 100 + np.minimum(STEPS, 300)},
    "slow evaluations": {"loss": falling(), "step_time": np.where(STEPS % 5, 0.1, 3)},
    "one point": {"loss": [1.0]},
}


@pytest.mark.parametrize("name", HEALTHY)
def test_what_is_healthy_gets_no_finding(name):
    assert found(HEALTHY[name]) == []


@given(st.integers(0, 10**6), st.integers(2, 600), st.floats(0, 0.3), st.floats(-3, 3))
def test_noise_on_a_falling_loss_is_never_a_finding(seed, points, noise, floor):
    assert found({"loss": falling(points, noise, seed, floor)}) == []


@given(st.integers(0, 10**6), st.integers(60, 990), st.integers(1, 5), st.floats(1e-6, 1e6))
def test_a_spike_is_found_at_its_step_in_any_units(seed, step, width, unit):
    loss = changed(falling(seed=seed), step, step + width - 1, 6)
    (spike,) = find_anomalies(run_of({"loss": loss * unit}))
    assert (spike.code, spike.step, spike.recovered) == ("spike", step, True)


@given(st.lists(st.lists(st.floats(), min_size=1, max_size=70), min_size=7, max_size=7))
@pytest.mark.filterwarnings("error")
def test_any_numbers_are_survived(columns):
    keys = ("loss", "val_loss", "val_acc", "lr", "grad_norm", "memory", "fps")
    about = {"config": {"scheduler": "cosine"}, "restarts": (Restart("step", 9, 5),)}
    findings = found(dict(zip(keys, columns, strict=True)), **about)
    assert {code for code, _ in findings} <= set(CODES)


FAULTS = {
    "non-finite": ({"loss": changed(falling(), 700, 1000, NAN), "val_loss": [1, NAN]}, 700),
    "divergence": ({"loss": falling() + np.expm1(np.maximum(STEPS - 600, 0) / 30)}, 608),
    "not-learning": ({"loss": math.log(10) + RANDOM.normal(0, 0.05, 1000)}, 1),
    "overfit": ({"loss": falling(), "val_loss": 0.8 + (np.arange(1, 21) - 8) ** 2 / 200}, 400),
    "vanishing-gradients": (
        {"loss": np.maximum(falling(), 1.5), "grad_norm": changed(NORMS, 300, 1000, 1e-9)},
        300,
    ),
    "exploding-gradients": (
        {"loss": falling(), "grad_norm": changed(NORMS, 800, 1000, math.inf)},
        800,
    ),
    "lr-stuck": (
        {"loss": np.maximum(falling(), falling()[499]), "lr": changed(COSINE, 500, 1000, 0)},
        500,
    ),
    "throughput-collapse": (
        {"loss": falling(), "tokens_per_sec": changed(NORMS, 650, 1000, 0.1)},
        650,
    ),
    "memory-growth": ({"loss": falling(), "gpu_mem_gb": 10 + STEPS / 100 + NORMS / 10}, 1),
}


@pytest.mark.parametrize("code", FAULTS)
def test_a_fault_is_named_alone_at_its_step(code):
    metrics, step = FAULTS[code]
    assert found(metrics) == [(code, pytest.approx(step, abs=8 * (code == "divergence")))]


def test_a_huge_spike_does_not_hide_the_next():
    loss = changed(changed(falling(), 500, 500, 5000), 540, 540, 2)
    assert found({"loss": loss}) == [("spike", 500), ("spike", 540)]


def test_a_spike_in_a_log_of_few_epochs():
    assert found({"loss": changed(falling(20, 0.01), 12, 12, 2.5)}) == [("spike", 12)]


def test_a_spike_at_the_last_point_has_not_recovered():
    (spike,) = find_anomalies(run_of({"loss": changed(falling(), 1000, 1000, 5)}))
    assert (spike.code, spike.recovered) == ("spike", False)


def test_a_loss_that_blows_up_at_once():
    assert found({"loss": [2.3, 80, 4e3, 1e7, 3e12]}) == [("divergence", 2)]


def test_a_reward_that_collapses():
    reward = changed(100 - 40 * falling(), 700, 1000, 5)
    assert found({"value_loss": NORMS, "ep_rew_mean": reward}) == [("divergence", 700)]


def test_the_earliest_cause_leads_and_says_what_moved_first():
    metrics = {
        "loss": changed(changed(falling(), 620, 640, np.geomspace(3, 1e4, 21)), 641, 1000, NAN),
        "grad_norm": changed(changed(NORMS, 605, 640, np.geomspace(8, 1e6, 36)), 641, 1000, NAN),
        "lr": np.where(STEPS < 600, 1e-3, 1e-1),
    }
    findings = find_anomalies(run_of(metrics), ["RuntimeError: CUDA out of memory."])
    assert [(item.code, item.step) for item in findings] == [
        ("exploding-gradients", 605),
        ("divergence", 620),
        ("non-finite", 641),
        ("oom", 1000),
    ]
    moves = [(move.metric, move.place.step) for move in findings[1].moved_first]
    assert moves == [("lr", 600), ("grad_norm", 605)]


@pytest.mark.parametrize(
    ("rates", "expected"),
    [
        (COSINE, []),
        (np.where(STEPS < 600, 0.1, 0.01), []),
        (changed(COSINE, 600, 1000, COSINE[:401]), [("lr-jump", 600)]),
        (changed(COSINE, 600, 1000, COSINE[599]), [("lr-stuck", 600)]),
    ],
)
def test_the_schedule_at_a_resume(rates, expected):
    assert (
        found({"loss": falling(), "lr": rates}, restarts=(Restart("step", 650, 600),)) == expected
    )


def test_a_constant_rate_is_stuck_only_if_the_config_says_otherwise():
    metrics = {"loss": falling(), "lr": [1e-3] * 1000}
    assert found(metrics, config={"lr_scheduler_type": "constant_with_warmup"}) == []
    assert found(metrics, config={"lr_scheduler_type": "cosine"}) == [("lr-stuck", 1)]


@pytest.mark.parametrize(("seconds", "expected"), [(1, [700]), (1e-4, [])])
def test_timestamps_show_a_slowdown_that_costs_real_time(seconds, expected):
    time = np.cumsum(np.where(STEPS < 700, seconds, 6 * seconds))
    run = Run("r", "r", "test", {"loss": Series(falling(), STEPS * 1.0, time=time)})
    assert [item.step for item in find_anomalies(run)] == expected


TRACEBACK = 'Traceback (most recent call last):\n  File "train.py", line 7, in <module>\n    go()\n'
GOING = "".join(f"step {step} loss 0.5\n" for step in range(41, 50))
NCCL = (
    "[rank1]:[E ProcessGroupNCCL.cpp:563] [Rank 1] Watchdog caught collective operation timeout: "
    "WorkNCCL(SeqNum=9, OpType=ALLREDUCE, Timeout(ms)=600000) ran for 600071 milliseconds\n"
)
SLURM = "slurmstepd: error: *** JOB 7 ON node3 CANCELLED AT 2026-01-01T10:00:00{} ***\n"
CONSOLES = [
    (TRACEBACK + "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2 GiB", ["oom"]),
    (TRACEBACK + "numpy._core._exceptions._ArrayMemoryError: Unable to allocate 2 PiB", ["oom"]),
    (
        "job.sh: line 9: 41 Killed   python train.py\nslurmstepd: error: Detected 1 oom_kill event",
        ["oom"],
    ),
    (TRACEBACK + "OSError: [Errno 28] No space left on device", ["disk-full"]),
    (
        NCCL + "terminate called after throwing an instance of 'c10::DistBackendError'",
        ["nccl-timeout"],
    ),
    (
        SLURM.format(" DUE TO PREEMPTION") + TRACEBACK + "SignalException: got signal: 15",
        ["preempted"],
    ),
    (SLURM.format(" DUE TO TIME LIMIT"), ["time-limit"]),
    (SLURM.format(""), ["killed"]),
    ("10%|#  | 1/9 [00:01, 2it/s]\rKilled", ["killed"]),
    (
        TRACEBACK + "KeyError: 'labels'\n" + TRACEBACK + "torch.errors.ChildFailedError: ",
        ["exception"],
    ),
    (TRACEBACK + "AssertionError", ["exception"]),
    (TRACEBACK + "KeyboardInterrupt", ["interrupted"]),
    (
        "".join(f"[rank3]: {line}\n" for line in TRACEBACK.splitlines())
        + f"[rank3]: \x1b[31mRuntimeError\x1b[0m: CUDA out of memory.\n{NCCL}",
        ["oom", "nccl-timeout"],
    ),
    (TRACEBACK + "ValueError: bad batch\n" + NCCL, ["exception", "nccl-timeout"]),
    ("WARNING: CUDA out of memory, skipping batch", []),
    ("Batch size 512 failed: CUDA out of memory\n" + GOING, []),
    (TRACEBACK + "ConnectionError: upload failed\n" + GOING, []),
    ("Exception ignored in: <function __del__>\n" + TRACEBACK + "TypeError: no", []),
    ("NCCL INFO NCCL_TIMEOUT set to 600\nval error: 0.2\nZoom room: 3\nMeanSquaredError: 0.31", []),
]


@pytest.mark.parametrize(("text", "codes"), CONSOLES)
def test_deaths_in_console_output(text, codes):
    findings = find_anomalies(run_of({"loss": falling()}), text.split("\n"))
    assert [(item.code, item.step) for item in findings] == [(code, 1000) for code in codes]


def test_a_death_that_training_went_on_from_keeps_its_own_step():
    text = "step 40 loss 0.5\n" + SLURM.format(" DUE TO PREEMPTION") + GOING
    (death,) = find_anomalies(run_of({"loss": falling()}), text.splitlines())
    assert (death.code, death.step, death.recovered) == ("preempted", 40, True)


def test_a_failed_status_with_no_console_is_still_a_death():
    assert found({"loss": falling()}, status="crashed") == [("died", 1000)]


def test_a_held_out_loss_that_creeps_up_under_a_steady_score_is_no_overfit():
    creeping = [0.45, *np.linspace(0.07, 0.12, 19)]
    metrics = {"loss": falling(), "val_loss": creeping, "val_acc": [0.8] + [0.97] * 19}
    assert found(metrics) == []
    assert found(metrics | {"val_acc": [0.8, *np.linspace(0.97, 0.9, 19)]}) == [("overfit", 100)]


def test_a_spike_that_leaves_a_scar_is_no_divergence():
    loss = changed(falling(), 600, 602, 30) + 0.5 * (STEPS > 600)
    (spike,) = find_anomalies(run_of({"loss": loss}))
    assert (spike.code, spike.step, spike.recovered) == ("spike", 600, False)


def test_a_loss_that_only_falls_to_a_uniform_guess_is_not_learning():
    loss = [3.8, 2.6, *RANDOM.normal(2.32, 0.01, 22)]
    assert found({"loss": loss, "val_acc": RANDOM.normal(0.1, 0.005, 24)}) == [("not-learning", 1)]
    assert found({"loss": loss, "val_acc": RANDOM.normal(0.4, 0.005, 24)}) == []


def test_a_score_that_never_moves_is_one_answer_for_every_input():
    loss = 2.7 + 0.6 * np.exp(-STEPS / 20) + np.random.default_rng(0).normal(0, 0.1, 1000)
    metrics = {"loss": loss, "val_loss": [2.9, *[2.7] * 19], "val_acc": [0.242] * 20}
    (finding,) = find_anomalies(run_of(metrics))
    assert finding.code == "not-learning"
    assert "exactly 0.242 at 20 of its 20 points" in finding.evidence
    assert found(metrics | {"val_loss": np.linspace(2.9, 2.6, 20)}) == []
    assert found(metrics | {"val_acc": [0.985] * 20}) == []
    assert found(metrics | {"val_acc": [0.5, 0.7, *[0.76] * 18]}) == []


def test_a_score_that_wanders_does_not_excuse_the_loss_of_a_uniform_guess():
    loss = math.log(2) + np.random.default_rng(0).normal(0, 0.01, 1000)
    score = np.linspace(0.45, 0.72, 20)
    assert found({"loss": loss, "val_acc": score}) == [("not-learning", 1)]
    # Preference tuning gains accuracy while its loss barely leaves ln 2.
    assert found({"loss": loss - STEPS / 1e5, "val_acc": score}) == []
    # A detector's loss and score may end at ln 5 and 1/5 by chance.
    assert found({"box_loss": falling(floor=1.55), "val/mAP": np.linspace(0, 0.21, 20)}) == []


@pytest.mark.parametrize(
    ("first", "factor", "named"), [(500, 2.2, True), (500, 1.7, False), (880, 2.2, False)]
)
def test_half_the_pace_counts_once_it_has_lasted(first, factor, named):
    speed = np.where(first > STEPS, 1000, 1000 / factor) * NORMS**0.2
    assert found({"loss": falling(), "fps": speed}) == [("throughput-collapse", first)] * named


def test_a_spike_is_not_hidden_by_its_own_first_point():
    loss = falling(noise=0, floor=2) + np.resize([0.1, -0.1, 0, 0.2, -0.2, 0.05, -0.05], 1000)
    loss[699:702] += [1.1, 1.7, 1.7]
    assert found({"loss": loss}) == [("spike", 700)]


def test_a_slow_rise_under_noise_is_traced_to_where_it_began():
    loss = np.maximum(falling(noise=0), 0.8) + np.maximum(STEPS - 600, 0) / 200
    loss += np.random.default_rng(0).normal(0, 0.15, 1000)
    assert found({"loss": loss}) == [("divergence", pytest.approx(620, abs=20))]
