"""The published schemas can fail. `cli.json` checks real output against them, in every test."""

import json

import click
import pytest
from jsonschema import Draft202012Validator

from samestep.cli.app import app
from samestep.project import SCHEMAS, validator

COMMANDS = app.list_commands(click.Context(app))
ENVELOPE = {"schema_version": 1, "warnings": []}


def references(part):
    if isinstance(part, dict):
        yield from [part["$ref"]] if "$ref" in part else []
        part = list(part.values())
    if isinstance(part, list):
        for inner in part:
            yield from references(inner)


@pytest.mark.parametrize("path", sorted(SCHEMAS.glob("*.json")), ids=lambda path: path.name)
def test_a_schema_is_valid_and_its_references_lead_somewhere(path):
    schema = json.loads(path.read_bytes())
    Draft202012Validator.check_schema(schema)
    for reference in references(schema):
        file, _, pointer = reference.partition("#")
        target = json.loads(path.with_name(file or path.name).read_bytes())
        for key in pointer.split("/")[1:]:
            assert key in target, reference
            target = target[key]


@pytest.mark.parametrize("name", [*COMMANDS, "error"])
def test_a_schema_asks_for_the_envelope_and_for_more(name):
    assert not validator(name).is_valid(ENVELOPE)
    complaints = [error.message for error in validator(name).iter_errors({})]
    assert all(f"{key!r} is a required property" in complaints for key in ENVELOPE)


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_reports_bad_usage_as_json(cli, name):
    assert cli.json(name, "--no-such-flag", status=2)["error"]["code"] == "usage"
