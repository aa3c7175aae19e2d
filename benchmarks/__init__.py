"""samestep beside other readers of the same files: `python -m benchmarks.speed`."""

import sys
from pathlib import Path

# They measure this checkout, whether or not a samestep is installed.
sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "scripts"))
