"""OpenMMLab's configs, which are Python source. They are parsed and never run."""

import ast
import warnings
from typing import Any

from samestep.files import limits

_LITERALS = (bool, int, float, str, type(None))


def assignments(source: str) -> dict[str, Any]:
    """The top-level names and their values; none if this is not Python.

    A value that is neither a literal nor a `dict(...)` is kept as its source text.
    """
    if len(source) > limits.MAX_YAML_LENGTH:
        return {}
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(source)
        return {
            target.id: _value(statement.value, 0)
            for statement in module.body
            if isinstance(statement, ast.Assign)
            for target in statement.targets
            if isinstance(target, ast.Name) and not target.id.startswith("_")
        }
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return {}


def _value(node: ast.expr, depth: int) -> Any:
    if depth > limits.MAX_NESTING:
        raise RecursionError
    match node:
        case ast.Constant(value) if isinstance(value, _LITERALS):
            return value
        case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as number)):
            return -number
        case ast.List(items) | ast.Tuple(items):
            return [_value(item, depth + 1) for item in items]
        case ast.Call(ast.Name("dict"), [], keywords):
            return {item.arg: _value(item.value, depth + 1) for item in keywords if item.arg}
        case ast.Call(ast.Name("dict"), [ast.Dict() as inner], []):
            return _value(inner, depth)
        case ast.Dict(keys, values):
            pairs = zip(keys, values, strict=True)
            return {str(_value(k, depth + 1)): _value(v, depth + 1) for k, v in pairs if k}
    return ast.unparse(node)
