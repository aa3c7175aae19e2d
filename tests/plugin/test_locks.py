"""The lock files say what pyproject.toml says. `tests/lock.py` regenerates them."""

import ast
import json
import sys
from importlib import metadata

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import lock
from support.needs import ROOT

REGENERATE = "run `.venv/bin/python tests/lock.py`"


def pins(path):
    """The version of each package that a lock file installs on this machine."""
    lines = [line for line in path.read_text().splitlines() if not line.startswith("#")]
    return {
        canonicalize_name(pin.name): str(pin.specifier).removeprefix("==")
        for pin in map(Requirement, lines)
        if not pin.marker or pin.marker.evaluate()
    }


def needed(requirements, extras=("",)):
    """The requirements that apply on this machine."""
    for requirement in map(Requirement, requirements):
        marker = requirement.marker
        if not marker or any(marker.evaluate({"extra": extra}) for extra in extras):
            yield requirement


@pytest.mark.parametrize("path", lock.wanted(), ids=lambda path: path.stem)
def test_a_lock_holds_what_pyproject_asks_for_and_no_more(path):
    assert path.exists(), REGENERATE
    core = pins(lock.PINS / "core.txt")
    available = core | pins(path)
    waiting, reached = list(needed(lock.wanted()[path])), set()
    while waiting:
        requirement = waiting.pop()
        name = canonicalize_name(requirement.name)
        assert name in available, f"{name} is not pinned: {REGENERATE}"
        assert requirement.specifier.contains(available[name], prereleases=True), REGENERATE
        extras = {extra for extra in ("", *requirement.extras) if (name, extra) not in reached}
        reached |= {(name, extra) for extra in extras}
        if extras:
            waiting += needed(metadata.requires(name) or [], extras)
    assert set(pins(path)) <= {name for name, _ in reached}, REGENERATE


def test_users_get_the_versions_that_are_tested():
    layers = set(lock.PINS.iterdir())
    assert layers == set(lock.wanted()) - {lock.EVERYTHING}
    for layer in layers:
        assert pins(layer).items() <= pins(lock.EVERYTHING).items(), REGENERATE


def imported(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module.split(".")[0]


def test_the_package_imports_nothing_that_only_the_tests_install():
    shipped = {name for layer in lock.PINS.iterdir() for name in pins(layer)}
    available = {"samestep", "_typeshed", *sys.stdlib_module_names}
    for module, packages in metadata.packages_distributions().items():
        if shipped & set(map(canonicalize_name, packages)):
            available.add(module)
    for path in (ROOT / "scripts" / "samestep").rglob("*.py"):
        assert set(imported(path)) <= available, path


def test_no_lock_names_a_registry():
    for path in lock.wanted():
        assert "://" not in path.read_text()
    packages = json.loads((ROOT / "tests/node/package-lock.json").read_text())["packages"]
    assert [name for name, package in packages.items() if "resolved" in package] == []
