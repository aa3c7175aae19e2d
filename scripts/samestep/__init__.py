"""Compare ML runs at the same step.

The Stop hook imports this package on a bare Python 3.9, so nothing is imported until it is used.
Type checkers read `__init__.pyi`.
"""

__version__ = "0.2.0"

__all__ = [
    "Comparison",
    "Run",
    "SamestepError",
    "Series",
    "compare",
    "from_dataframe",
    "load_run",
    "to_dataframe",
    "to_markdown",
]
_HOMES = {
    "Comparison": "curves.result",
    "Run": "model",
    "SamestepError": "errors",
    "Series": "model",
}


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'samestep' has no attribute {name!r}")
    import importlib

    return getattr(importlib.import_module(f"samestep.{_HOMES.get(name, 'api')}"), name)
