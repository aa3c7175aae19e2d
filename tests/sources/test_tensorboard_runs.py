"""Runs of several event files and folders, their configs, and reading on from a cursor."""

import json
import shutil

import pytest
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboardX import SummaryWriter

from samestep.errors import SamestepError
from samestep.project import Project
from samestep.sources import tensorboard
from samestep.sources.base import Request
from samestep.sources.walk import runs_under
from support.event_files import START, accumulated, curve, framed, scalar, write_events
from support.needs import sample
from support.raw_logs import codes, found, read, triples, values
from support.stores import fingerprint


def steps(log, key="loss"):
    return log.points[key].step.tolist()


def names_under(folder):
    return sorted(ref.name for ref in runs_under(folder, Project(folder)))


def purge(step, wall):
    return Event(wall_time=wall, step=step, session_log={"status": SessionLog.START})


def test_a_resume_is_a_later_session_whatever_its_file_is_called(tmp_path):
    write_events(tmp_path, curve("loss", range(5)), "z.tfevents")
    write_events(tmp_path, curve("loss", range(3, 8), wall=START + 1000), "a.tfevents")
    write_events(tmp_path, [], "empty.tfevents")
    log = read(tensorboard, tmp_path)
    assert steps(log) == [0, 1, 2, 3, 4, 3, 4, 5, 6, 7]
    assert log.sessions == [log.points["loss"].order[5]]
    assert (log.started, log.updated, log.runtime) == (START, START + 1004, 8)
    assert not log.warnings


def test_a_resume_on_a_machine_whose_clock_is_behind_is_not_another_rank(tmp_path):
    write_events(tmp_path, curve("loss", range(50)))
    write_events(tmp_path, curve("loss", range(10, 60), wall=START + 45))
    log = read(tensorboard, tmp_path)
    assert steps(log) == [*range(50), *range(10, 60)]
    assert log.sessions == [50]


def test_purge_step_drops_what_tensorboard_drops(tmp_path):
    for suffix, first, last in (("a", 0, 10), ("b", 6, 8)):
        with SummaryWriter(tmp_path, purge_step=first or None, filename_suffix=suffix) as writer:
            for step in range(first, last):
                writer.add_scalar("loss", first + step, step)
    log = read(tensorboard, tmp_path)
    assert triples(log) == accumulated(tmp_path)
    assert values(log) == {"loss": [0, 1, 2, 3, 4, 5, 12, 13]}
    assert codes(log) == ["restart"]


def test_a_purge_inside_a_file_spares_what_follows_it(tmp_path):
    events = [purge(0, START), *curve("loss", range(4)), purge(2, START + 9)]
    write_events(tmp_path, events + curve("loss", [2, 3], lambda _: 9, START + 10))
    assert values(read(tensorboard, tmp_path)) == {"loss": [0, 1 / 8, 9, 9]}


def test_an_idle_ranks_purge_spares_the_rank_that_is_logging(tmp_path):
    write_events(tmp_path, curve("loss", range(5, 10)))
    write_events(tmp_path, [purge(5, START + 2)])
    assert steps(read(tensorboard, tmp_path)) == list(range(5, 10))


def test_a_writer_opened_for_one_evaluation_is_no_new_session(tmp_path):
    write_events(tmp_path, curve("loss", range(4)))
    write_events(tmp_path, [scalar("acc", 1, 1, START + 1.5)])
    log = read(tensorboard, tmp_path)
    assert (log.points["acc"].order.tolist(), log.sessions) == ([2], [])


def test_ranks_that_write_at_once_are_read_from_the_first(tmp_path):
    for rank, pid in enumerate((99, 100, 101)):
        events = curve("loss", range(20), lambda _, rank=rank: rank, START - rank / 10)
        events += curve(f"memory{rank}", range(2), wall=START + 19)
        write_events(tmp_path, events, f"events.out.tfevents.{1767225600 - rank}.host.{pid}.0")
    log = read(tensorboard, tmp_path)
    assert values(log)["loss"] == [0] * 20
    assert {"memory0", "memory1", "memory2"} < set(log.points)
    assert (log.sessions, codes(log)) == ([], ["several-writers"])
    assert "host.99.0" in log.warnings[0].message


def test_writers_that_take_turns_with_a_tag_are_interleaved(tmp_path):
    for first in (0, 1):
        write_events(tmp_path, [scalar("loss", step, step) for step in range(first, 10, 2)])
    log = read(tensorboard, tmp_path)
    assert (steps(log), log.sessions, log.warnings) == (list(range(10)), [], [])


def test_keras_folders_are_one_run_in_the_order_of_their_clocks(tmp_path):
    write_events(tmp_path / "adam/train", curve("epoch_loss", range(3)), "events.out.tfevents.1.v2")
    assert names_under(tmp_path) == ["adam"]
    write_events(tmp_path / "adam/validation", curve("epoch_loss", range(3), wall=START + 0.5))
    log = read(tensorboard, tmp_path / "adam")
    assert {key: points.order.tolist() for key, points in log.points.items()} == {
        "train/epoch_loss": [0, 2, 4],
        "validation/epoch_loss": [1, 3, 5],
    }
    assert names_under(tmp_path) == ["adam"]
    assert names_under(tmp_path / "adam/validation") == ["adam/validation"]


def test_a_folder_that_only_says_tensorboard_is_named_after_its_parent(tmp_path):
    write_events(tmp_path / "wide/tensorboard", curve("loss", range(3)))
    write_events(tmp_path / "deep/tb_logs", curve("loss", range(3)))
    assert names_under(tmp_path) == ["deep", "wide"]


def test_whole_runs_that_are_called_train_and_test_stay_apart(tmp_path):
    for name in ("train", "train2", "test"):
        write_events(tmp_path / name, curve("loss", range(3)))
        (tmp_path / name / "args.yaml").write_text("epochs: 3")
    assert names_under(tmp_path) == ["test", "train", "train2"]


def test_add_scalars_and_add_hparams_folders_are_part_of_their_run(tmp_path):
    with SummaryWriter(tmp_path / "run") as writer:
        for step in (1, 2):
            writer.add_scalar("acc", step, step)
            writer.add_scalars("loss", {"train": step, "val": step + 10}, step)
        settings = {"lr": 0.1, "batch": 32, "opt": "adam", "amp": True}
        writer.add_hparams(settings, {"acc": 2, "hparam/best": 7})
    # PyTorch joins the two names with an underscore.
    write_events(tmp_path / "run/f1_macro_val", curve("f1/macro", [8]))
    log = read(tensorboard, tmp_path / "run")
    assert values(log) == {
        "acc": [1, 2],
        "loss/train": [1, 2],
        "loss/val": [11, 12],
        "f1/macro/val": [1],
        "hparam/best": [7],
    }
    assert json.dumps(log.config, sort_keys=True) == json.dumps(settings, sort_keys=True)
    assert names_under(tmp_path) == ["run"]


def test_runs_below_another_writer_are_not_swallowed(tmp_path):
    write_events(tmp_path / "outer", curve("loss", range(3)))
    for name in ("lr0.1", "1767225600.5"):
        write_events(tmp_path / "outer" / name, curve("loss", range(3)))
    assert names_under(tmp_path) == ["1767225600.5", "lr0.1", "outer"]


def test_trials_of_one_idle_writer_are_runs_of_their_own(tmp_path):
    with SummaryWriter(tmp_path) as writer:
        for lr in (0.1, 0.2):
            writer.add_hparams({"lr": lr}, {"acc": lr})
    configs = [
        read(tensorboard, ref.address).config for ref in runs_under(tmp_path, Project(tmp_path))
    ]
    assert configs == [{"lr": 0.1}, {"lr": 0.2}]


def test_lightnings_placeholder_is_dropped_but_a_real_hp_metric_is_not(tmp_path):
    path = write_events(tmp_path, [scalar("hp_metric", -1, 0), scalar("reward", -1, 0)])
    assert values(read(tensorboard, path)) == {"reward": [-1]}
    path = write_events(tmp_path, [scalar("hp_metric", -1, 0), scalar("hp_metric", 0.5, 9)])
    assert values(read(tensorboard, path)) == {"hp_metric": [0.5]}


def test_settings_written_as_text_are_the_config(tmp_path):
    with SummaryWriter(tmp_path) as writer:
        writer.add_text("args", json.dumps({"learning_rate": 3e-5}, indent=2))
        writer.add_text("model_config", json.dumps({"n_layer": 2}))
        writer.add_text("hyperparameters", "|param|value|\n|-|-|\n|gamma|0.99|\n|env|Pong|")
    expected = {"learning_rate": 3e-5, "model_config": {"n_layer": 2}, "gamma": 0.99, "env": "Pong"}
    assert read(tensorboard, tmp_path).config == expected


def append(path, data):
    with path.open("ab") as file:
        file.write(data)


def test_a_cursor_gives_each_new_point_once_even_when_it_arrives_in_halves(tmp_path):
    path = write_events(tmp_path, curve("loss", range(5)))
    log, more = read(tensorboard, tmp_path), framed(*curve("loss", [5, 6], wall=START + 5))
    for piece, expected in ((more[:60], [5]), (b"", []), (more[60:], [6])):
        append(path, piece)
        log = read(tensorboard, tmp_path, cursor=log.cursor)
        assert log.continued
        assert [order for p in log.points.values() for order in p.order] == expected
        assert [step for p in log.points.values() for step in p.step] == expected
    whole = read(tensorboard, tmp_path)
    assert (log.started, log.updated, log.runtime) == (whole.started, whole.updated, whole.runtime)


CHANGES = {
    "rewritten": lambda path: write_events(path.parent, curve("loss", range(9), lambda _: 7)),
    "shortened": lambda path: write_events(path.parent, curve("loss", range(2))),
    "purged": lambda path: append(path, framed(purge(2, START + 9))),
    "damaged": lambda path: append(path, b"?" * 40),
    "resumed": lambda path: write_events(path.parent, curve("loss", [3], wall=START + 99)),
}


@pytest.mark.parametrize("change", CHANGES)
def test_anything_but_growth_is_read_from_the_start(tmp_path, change):
    path = write_events(tmp_path, curve("loss", range(5)))
    cursor = read(tensorboard, tmp_path).cursor
    CHANGES[change](path)
    log = read(tensorboard, tmp_path, cursor=cursor)
    assert not log.continued
    assert triples(log) == triples(read(tensorboard, tmp_path))


def test_a_damaged_cursor_means_reading_from_the_start(tmp_path):
    write_events(tmp_path, curve("loss", range(5)))
    cursor = read(tensorboard, tmp_path).cursor
    for name in cursor:
        log = read(tensorboard, tmp_path, cursor={k: v for k, v in cursor.items() if k != name})
        assert steps(log) == list(range(5))


def test_a_rank_that_starts_late_is_not_appended_to_the_first(tmp_path):
    write_events(tmp_path, curve("loss", range(5)), "a.tfevents")
    late = write_events(tmp_path, [], "b.tfevents")
    cursor = read(tensorboard, tmp_path).cursor
    append(late, framed(*curve("loss", range(5), wall=START + 0.1)))
    log = read(tensorboard, tmp_path, cursor=cursor)
    assert (log.continued, steps(log)) == (False, list(range(5)))


def test_a_run_that_vanishes_after_listing_is_a_clear_error(tmp_path):
    write_events(tmp_path / "run", curve("loss", range(5)))
    (ref,) = found(tensorboard, tmp_path / "run")
    shutil.rmtree(tmp_path / "run")
    with pytest.raises(SamestepError, match=r"Cannot read .*tfevents"):
        ref.read(Request())


def test_public_event_files_read_as_expected_and_stay_unchanged():
    expected = json.loads(sample("public/expected.json").read_text())
    cases = [case for case in expected if case.get("format") == "tfevents"]
    assert cases
    for case in cases:
        folder = sample("public") / case["path"]
        before = fingerprint(folder)
        points = read(tensorboard, folder).points[case["metric"]]
        assert len(points.value) == case["points"]
        assert points.value[points.step == case["probe"][0]].tolist() == [case["probe"][1]]
        assert fingerprint(folder) == before


@pytest.mark.parametrize(
    "folder",
    [
        "trackers/tensorboard/resnet50-baseline",
        "public/tfevents-keras-optimisers/Exp_2_sgd_200_0.2/validation",
    ],
)
def test_sample_runs_read_as_in_tensorboard(folder):
    assert triples(read(tensorboard, sample(folder))) == accumulated(sample(folder))
