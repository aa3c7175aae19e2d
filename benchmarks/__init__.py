"""samestep beside other readers of the same files: `python -m benchmarks.speed`."""
