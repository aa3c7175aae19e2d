from samestep.api import compare, from_dataframe, load_run, to_dataframe, to_markdown
from samestep.curves.result import Comparison
from samestep.errors import SamestepError
from samestep.model import Run, Series

__version__: str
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
