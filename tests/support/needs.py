"""Things that a test may need and a fresh machine may lack."""

import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
SHARED = ROOT.parent / "shared"


def missing(reason):
    """Skip the test, or fail it where everything is meant to be installed."""
    if os.environ.get("SAMESTEP_TESTS_REQUIRE_ALL"):
        pytest.fail(reason)
    pytest.skip(reason)


def program(*names):
    """The path of the first of these programs that is installed."""
    for name in names:
        if found := shutil.which(name):
            return found
    return missing(f"{names[0]} is not installed")


def sample(relative):
    """A file or folder of the sample data, which is not part of a public clone."""
    if not SHARED.is_dir():
        pytest.skip("the sample data in ../shared is absent")
    return SHARED / "data" / relative
