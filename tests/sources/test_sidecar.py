from pathlib import Path

import pytest

from samestep.sources.load import load_run
from samestep.sources.sidecar import config_beside
from support.logs import codes, write

LR = {"lr": 0.001}


@pytest.mark.parametrize(
    ("log", "file", "content"),
    [
        ("run/metrics.csv", "run/config.yaml", "lr: 1e-3"),
        ("run/metrics.csv", "run/args.json", '{"lr": 0.001}'),
        ("run/metrics.csv", "run/config.toml", "lr = 0.001"),
        ("run/metrics.csv", "run/args.txt", "Namespace(lr=0.001)"),
        ("run/metrics.csv", "run/commandline_args.txt", '{\n "lr": 0.001\n}'),
        ("run/metrics.csv", "run/opt.txt", "--- Options ---\n   lr: 1e-3  \t[default: 0.1]\n"),
        ("run/metrics.csv", "run/config.ini", "lr = 0.001"),
        ("run/metrics.csv", "run/resnet50_cifar.yaml", "lr: 0.001"),
        ("run/metrics.csv", "run/hparams.yaml", "!!python/object:argparse.Namespace\nlr: 0.001"),
        ("run/metrics.csv", "run/.hydra/config.yaml", "lr: 0.001"),
        ("run/csv/version_0/metrics.csv", "run/.hydra/config.yaml", "lr: 0.001"),
        ("run/logs/metrics.csv", "run/config.yaml", "lr: 0.001"),
        ("run/checkpoint-5/trainer_state.json", "run/training_args.json", '{"lr": 0.001}'),
        ("run/vis_data/scalars.json", "run/vis_data/config.py", "import os\nlr = 1e-3"),
        ("adam-0.1.csv.gz", "adam-0.1.yaml", "lr: 0.001"),
        (
            "run/metrics.csv",
            "run/config.yaml",
            "wandb_version: 1\n_wandb: {value: {}}\nlr: {desc: null, value: 0.001}",
        ),
        (
            "run/metrics.csv",
            "run/args.yml",
            "!!python/object/apply:collections.OrderedDict\n- - [lr, 0.001]",
        ),
    ],
)
def test_places_and_forms(log, file, content):
    write(file, content)
    assert config_beside(write(log, "")) == (LR, [])


def test_several_files_are_merged():
    write("run/opt.yaml", "epochs: 3\nlr: 0.001")
    write("run/hyp.yaml", "lr: 9\nmomentum: 0.9")
    assert config_beside(Path("run")) == ({"epochs": 3, "lr": 0.001, "momentum": 0.9}, [])


def test_a_logs_own_config_shuts_out_the_shared_one():
    write("adam.yaml", "lr: 0.001")
    write("config.yaml", "lr: 9\nepochs: 3")
    assert config_beside(write("adam.csv", "")) == (LR, [])


def test_a_repositorys_config_and_source_are_not_a_runs():
    write("pyproject.toml", "")
    write("config.yaml", "lr: 9")
    write("logs/config.py", "lr = 9")
    assert config_beside(write("logs/adam.csv", "")) == ({}, [])


def test_python_is_parsed_and_never_run():
    source = "model = dict(depth=-1, size=(1, 2), made=open('made', 'w'))\nopen('made', 'w')\n"
    write("run/vis_data/config.py", source)
    config, _ = config_beside(Path("run"))
    assert config == {"model": {"depth": -1, "size": [1, 2], "made": "open('made', 'w')"}}
    assert not Path("made").exists()


@pytest.mark.parametrize(
    ("name", "content"),
    [("config.yaml", "a: [1"), ("config.json", "{"), ("config.toml", "="), ("config.yaml", "text")],
)
def test_a_damaged_config_does_not_stop_the_history(name, content):
    write("run/metrics.csv", "step,loss\n1,2\n")
    write("run/args.yaml", "lr: 0.001")
    write(f"run/{name}", content)
    run = load_run("run")
    assert (list(run.metrics), run.config, codes(run)) == (["loss"], LR, {"unreadable-config"})
    assert name in run.warnings[0].message


def test_the_only_yaml_among_several_runs_logs_is_not_theirs():
    write("all/adam.yaml", "lr: 0.001")
    assert config_beside(write("all/sgd.csv", "step,loss\n1,2\n")) == ({}, [])


def test_scores_saved_as_yaml_are_no_config():
    write("run/results.yaml", "best_acc: 0.9")
    assert config_beside(write("run/metrics.csv", "step,loss\n1,2\n")) == ({}, [])
