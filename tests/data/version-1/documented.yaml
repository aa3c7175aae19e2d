version: 1
baseline: runs/baseline
axis: step
primary: val/acc
target: [val/acc, "eval/*/f1"]
proxy: [val/knn]
lower: [val/collapse]
pairs: {top1_ema: val/acc}
vary: [lr]
runs:
  distill: {join: [runs/job-411, runs/job-430]}
  old: {path: archive/log.csv, epoch_base: 0, status: finished, config: {batch_size: 256}}
gate: block
formats:
  - files: history.dat
    delimiter: ";"
    columns: {step: 1, train_loss: 2, val_acc: 3}
  - files: "**/report.json"
    records: run.rounds
    json: {epoch: n, val_acc: held_out.scores.0}
    epoch_base: 0
  - files: "*.out"
    lines:
      - '^\[(?P<epoch>\d+), +\d+\] loss: (?P<train_loss>\S+)'
      - '^held out -> (?P<val_acc>\S+)'
  - files: gen.txt
    lines: ['^G(?P<generation>\d+)', '<(?P<key>\w+) (?P<value>[^>]+)>']
    axes: {step: generation}
paper:
  runs:                       # a row's or column's label: a RUN
    Ours: runs/distill-s*
    ViT-B (reported): null    # not from these logs
  metrics:                    # a heading: a logged key
    Quality: val/acc
  percent: true               # exported tables print 74.1, not 0.741
  tables:                     # for one LaTeX table, by its \label
    tab:short:
      at: epoch 30
      runs: {Ours: runs/distill-short-s*}
    tab:settings: null        # skip it
