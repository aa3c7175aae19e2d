"""A run's rows on a W&B server: older ones lie in Parquet files, and the rest come in pages."""

import heapq
import tempfile
from collections.abc import Iterator
from typing import Any

from samestep.errors import UnavailableError
from samestep.sources.wandb_cloud.api import Api
from samestep.sources.wandb_cloud.record import Record, Row, step_of

# A page is a range of steps, however few rows it holds. The server never samples the narrowest.
NARROWEST_PAGE = 1000

_WIDEST_PAGE = 10_000_000
_ROWS_A_BATCH = 1000


def page_width(run: Record) -> int:
    """Wide enough for a thousand rows, or a run that steps by tokens would take days to read."""
    steps_a_row = _end(run) // max(run.rows, 1)
    return min(NARROWEST_PAGE * max(steps_a_row, 1), _WIDEST_PAGE)


def all_rows(api: Api, run: Record, width: int) -> Iterator[Row]:
    """The rows up to the last step that `run` knows of, in the order of their steps."""
    end = _end(run)
    if end <= width:
        # One request is enough for a short run, if it brings every row that the server counts.
        rows = list(rows_from(api, run, 0, width))
        if not end or 0 < len(rows) == run.rows:
            yield from rows
            return
    following = 0
    for row in heapq.merge(*(_exported(api, run, url) for url in api.exports(run)), key=step_of):
        if step_of(row) < end:
            following = int(step_of(row)) + 1
            yield row
    yield from rows_from(api, run, following, width)


def rows_from(api: Api, run: Record, first: int, width: int) -> Iterator[Row]:
    """By pages alone, which may lack what has been exported."""
    for start in range(first, _end(run), width):
        yield from api.page(run, range(start, min(start + width, _end(run))))


def _end(run: Record) -> int:
    return 0 if run.last_step is None else max(run.last_step + 1, 0)


def _exported(api: Api, run: Record, url: str) -> Iterator[Row]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with tempfile.TemporaryFile(prefix="samestep-") as file:
            api.download(url, file)
            parquet = pq.ParquetFile(file)
            names = [field.name for field in parquet.schema_arrow if _may_hold_scalars(field.type)]
            table = parquet.read(names, use_threads=False).sort_by("_step")
    except (OSError, pa.ArrowException) as error:
        raise UnavailableError(
            f"The history of {run.name} that W&B has exported cannot be read ({error}). Check that "
            f"{tempfile.gettempdir()} has room for it (TMPDIR chooses another), and try again."
        ) from error
    for batch in table.to_batches(_ROWS_A_BATCH):
        yield from batch.to_pylist(maps_as_pydicts="lossy")


def _may_hold_scalars(kind: Any) -> bool:
    """Histograms and media can be most of a file."""
    from pyarrow import types

    if types.is_struct(kind):
        return bool(kind.get_field_index("_type") < 0)
    return bool(types.is_map(kind) or not types.is_nested(kind))
