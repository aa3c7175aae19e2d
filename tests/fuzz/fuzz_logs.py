"""Fuzz the readers of tables, JSON, YAML and structured logs. Needs `pip install atheris`.

    PYTHONPATH=scripts python tests/fuzz/fuzz_logs.py CORPUS -max_total_time=300 -max_len=2000

An empty CORPUS folder is seeded. Any input may be refused; nothing else may be raised.
"""

import contextlib
import gzip
import sys
import tempfile
import warnings
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["samestep"]):
    from samestep.errors import SamestepError
    from samestep.files import inert_yaml, text
    from samestep.project import Project
    from samestep.sources import logs, python_config
    from samestep.sources.base import Request, Scan

SEEDS = [
    b'Title\n\nepoch;loss;acc\n0;"1.000,5";81,2%\nepoch;loss;lr\n1;nan;1e-3',
    b"run,seed,split,step,key,value\na,1,val,1,loss,2\nb,2,train,1,acc,3\nb,2,val,2,acc,3\n",
    b"rank,checkpoint,lr,epochs,acc\n0,ckpt-1,1,2,3\n1,ckpt-2,2,2,3\n",
    b"step,loss,step,acc\n1,2,inf,1\n2,1,inf,\n1,3,-1,2\n",
    b"episode,steps,reward\n1,9,2\n2,inf,3\n3,4,\n",
    b"epoch,step,val_loss_epoch,test_acc\n0,9,1,\n1,10,,2\n",
    b"Step,a - loss,a - loss__MIN,a - loss__MAX\n0,1,1,1\n",
    gzip.compress(b"Wall time,Step,Value\n1.7e9,1,2\n"),
    b"[[1700000000, 1, 2]]",
    b'{"log_history":[{"step":1,"epoch":0.5,"loss":1},{"step":1,"total_flos":1,"train_runtime":1},'
    b'{"step":1,"eval_loss":1}],"max_steps":1,"global_step":1,"best_model_checkpoint":"a"}',
    b'{"train":{"step":[1,2],"loss":[2,1]},"val":[{"step":2,"loss":1}],"config":{"lr":1}}',
    b'{"loss":[2,1],"val_loss":{"0":1,"1":2}}',
    b'{"results":{"acc":0.5},"checkpoint":"epoch=3","lr":1}',
    b'{"lr":1,"time":1,"data_time":1,"epoch":1,"step":9}\n{"acc":1,"time":1,"step":1}\n',
    b'{"env_info":"","config":"a=dict(b=-1)"}\n{"mode":"train","epoch":1,"iter":5,"data_time":1}\n'
    b'{"mode":"val","epoch":1,"iter":2,"AP":1}\n',
    b"a: &a {b: [1e-3, !!python/tuple [x]]}\nc: {<<: *a}\n",
]
SCRATCH = tempfile.TemporaryDirectory()
FILE = Path(SCRATCH.name) / "results.json"


def read_one(data):
    # A new file each time, so that nothing remembered of the last one can apply.
    fresh = FILE.with_name("next")
    fresh.write_bytes(data)
    fresh.replace(FILE)
    with contextlib.suppress(SamestepError):
        inert_yaml.load(text.read_text(FILE), FILE)
    python_config.assignments(text.head(FILE))
    for path, named in ((FILE, True), (FILE.parent, False)):
        with contextlib.suppress(SamestepError):
            for ref in logs.find(path, Scan(Project(FILE.parent), named)):
                for points in ref.read(Request()).points.values():
                    assert len(points.value) == len(points.order) > 0
                    assert (points.order[1:] >= points.order[:-1]).all()


if __name__ == "__main__":
    corpus = Path(sys.argv[1])
    corpus.mkdir(exist_ok=True)
    if not any(corpus.iterdir()):
        for number, seed in enumerate(SEEDS):
            (corpus / f"seed-{number}").write_bytes(seed)
    warnings.simplefilter("error")
    atheris.Setup(sys.argv, read_one)
    atheris.Fuzz()
