version: 1
baseline: runs/base.csv
axis: step
primary: val_acc
target: [val_acc]
