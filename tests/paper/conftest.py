import pytest

from support.runs import write_run

# Each recipe's config, and its seeds' last top-1 accuracy. Top-5 and the loss follow from it.
RECIPES = {
    "resnet50-baseline": ({"distill": False, "mixup": 0.0}, [0.7212, 0.7251, 0.7187]),
    "resnet50-distill": ({"distill": True, "mixup": 0.0}, [0.7391, 0.7432, 0.7413]),
    "resnet50-mixup": ({"distill": False, "mixup": 0.2}, [0.7288, 0.7335, 0.7301]),
    "resnet50-distill-mixup": ({"distill": True, "mixup": 0.2}, [0.7502, 0.7561, 0.7529]),
}


@pytest.fixture
def study():
    """40 epochs in `runs`. Accuracy climbs 0.004 an epoch, to a peak 0.006 above its last value."""
    epochs = range(1, 41)
    for name, (config, finals) in RECIPES.items():
        for seed, final in enumerate(finals):
            top1 = [final + 0.006 - 0.004 * (38 - epoch) for epoch in epochs[:38]]
            top1 += [final + 0.002, final]
            columns = {
                "epoch": epochs,
                "val/acc1": top1,
                "val/acc5": [0.55 + value / 2 for value in top1],
                "val/loss": [4 * (1 - value) for value in top1],
                "train/acc1": [value + 0.1 for value in top1],
            }
            write_run(f"runs/{name}-s{seed}", columns, {**config, "epochs": 40, "seed": seed})
    return "runs"
