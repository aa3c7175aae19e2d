"""Read one `.wandb` file: whole, at a glance for a listing, or for its console output."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

import numpy as np

from samestep.errors import SamestepError
from samestep.model import Floats
from samestep.sources import wire
from samestep.sources.columns import Columns, Keys, bookmark, open_log
from samestep.sources.wandb_files import facts, items
from samestep.sources.wandb_files.facts import Facts
from samestep.sources.wandb_files.records import BLOCK, MAGIC, START, VERSIONS, Records

STEP_KEY, WALL_KEY, SYSTEM = "_step", "_timestamp", "system/"
_HISTORY_ITEM, _HISTORY_STEP, _STATS_TIME, _STATS_ITEM = 1, 2, 2, 3


@dataclass
class RunFile:
    """What a file holds. The `order` of a point is the number of its record."""

    path: Path
    facts: Facts = field(default_factory=Facts)
    points: Columns = field(init=False)
    mark: list[int] = field(init=False)
    modified: float = 0.0
    records: int = 0
    rows: int = 0
    first_wall: float = np.inf
    first_step: float = np.inf
    last_step: float = -np.inf
    has_settings: bool = False
    damage: list[int] = field(default_factory=list)


def _open(path: Path) -> BinaryIO:
    file = open_log(path)
    head = file.read(START)
    # A writer that has not yet filled its first block may have written nothing at all.
    if MAGIC.startswith(head) or (head[:-1] == MAGIC and head[-1] in VERSIONS):
        return file
    file.close()
    if head[:-1] == MAGIC:
        raise SamestepError(
            f"{path} is in version {head[-1]} of W&B's file format, which is newer than this "
            "samestep. Upgrade samestep, or sync the run and give it as wandb:ENTITY/PROJECT/ID."
        )
    raise SamestepError(
        f"{path} does not begin like a W&B run file. If it came from Git LFS, an archive or an "
        "interrupted download, fetch or unpack the real file."
    )


def read_file(
    path: Path, keys: Keys, advance: Callable[[int], None], system: bool, offset: int = START
) -> RunFile:
    """Read from `offset` on; with `system`, the machine's statistics as well."""
    found, parts = RunFile(path), []
    with _open(path) as file:
        records = Records(file, offset)
        for batch in records:
            # A record that is malformed despite its checksum is cornered by halving.
            pending = [batch]
            while pending:
                try:
                    parts += _decode(part := pending.pop(), keys, system, found)
                except wire.WireError:
                    if half := len(part) // 2:
                        pending += [part[half:], part[:half]]
                    else:
                        found.damage.append(offset)
            advance(records.offset - offset)
            offset = records.offset
        found.modified = os.fstat(file.fileno()).st_mtime
        found.mark = bookmark(file, records.offset)
    found.points = Columns.join(parts)
    found.damage += records.damage
    return found


def _split(batch: list[bytes]) -> tuple[wire.Octets, wire.Fields]:
    sizes = np.fromiter(map(len, batch), np.intp, len(batch))
    buffer, ends = wire.padded(b"".join(batch)), np.cumsum(sizes)
    return buffer, wire.split(buffer, ends - sizes, ends)


def _of_kinds(batch: list[bytes], fields: wire.Fields, *kinds: int) -> list[wire.Message]:
    numbers = np.concatenate([fields.only(kind).message for kind in kinds])
    return [wire.Message(batch[number]) for number in sorted(numbers.tolist())]


def _decode(batch: list[bytes], keys: Keys, system: bool, found: RunFile) -> list[Columns]:
    buffer, fields = _split(batch)
    parts = [_history(buffer, fields.only(facts.HISTORY), keys, found)]
    stats = fields.only(facts.STATS)
    if system and len(stats.message):
        parts.append(_statistics(buffer, stats, keys))
    _learn(batch, fields, found)
    first, found.records = found.records, found.records + len(batch)
    return [part._replace(order=part.order + first) for part in parts]


def _learn(batch: list[bytes], fields: wire.Fields, found: RunFile) -> None:
    settings = _of_kinds(batch, fields, *facts.SETTINGS)
    stats = fields.only(facts.STATS).message
    latest_stats = [wire.Message(batch[stats.max()])] if len(stats) else []
    for record in settings + latest_stats + _of_kinds(batch, fields, *facts.ENDINGS):
        found.facts.learn(record)
    found.has_settings |= bool(settings)


def _in_order(records: wire.Fields) -> wire.Fields:
    index = np.argsort(records.message, kind="stable")
    return wire.Fields._make(column.take(index) for column in records)


def _history(buffer: wire.Octets, rows: wire.Fields, keys: Keys, found: RunFile) -> Columns:
    rows = _in_order(rows)
    fields = wire.split(buffer, rows.value, rows.end)
    row, key, value = items.decode(buffer, fields.only(_HISTORY_ITEM), keys)
    step, wall = np.full((2, len(rows.message)), np.nan)
    counters = fields.only(_HISTORY_STEP)
    counted = wire.split(buffer, counters.value, counters.end).only(1, wire.VARINT)
    step[counters.message] = 0
    step[counters.message[counted.message]] = counted.value
    is_step, is_wall = key == keys.number(STEP_KEY), key == keys.number(WALL_KEY)
    step[row[is_step]], wall[row[is_wall]] = value[is_step], value[is_wall]
    found.facts.saw_time(float(np.fmax.reduce(wall, initial=0)))
    found.first_wall = float(np.fmin.reduce(wall, initial=found.first_wall))
    found.first_step = float(np.fmin.reduce(step, initial=found.first_step))
    found.last_step = float(np.fmax.reduce(step, initial=found.last_step))
    found.rows += len(step)
    metric = np.flatnonzero(~(is_step | is_wall))
    return _columns(rows, items.Items(row[metric], key[metric], value[metric]), step, wall)


def _statistics(buffer: wire.Octets, rows: wire.Fields, keys: Keys) -> Columns:
    rows = _in_order(rows)
    fields = wire.split(buffer, rows.value, rows.end)
    step, wall = np.full((2, len(rows.message)), np.nan)
    times = fields.only(_STATS_TIME)
    spans = zip(times.value.tolist(), times.end.tolist(), strict=True)
    wall[times.message] = [facts.seconds(wire.Message(buffer.data[a:b])) for a, b in spans]
    return _columns(rows, items.decode(buffer, fields.only(_STATS_ITEM), keys, SYSTEM), step, wall)


def _columns(rows: wire.Fields, found: items.Items, step: Floats, wall: Floats) -> Columns:
    order = rows.message.astype(np.float64)
    by_row = (column.take(found.record) for column in (order, step, wall))
    return Columns(found.key, found.value, *by_row)


def glance(path: Path) -> RunFile:
    """The facts that lie in the file's first and last blocks."""
    found = RunFile(path)
    with _open(path) as file, suppress(wire.WireError):
        size, found.modified = file.seek(0, os.SEEK_END), os.fstat(file.fileno()).st_mtime
        head = Records(file, window=BLOCK)
        for batch in head:
            _learn(batch, _split(batch)[1], found)
            if found.facts.id or head.offset > 32 * BLOCK:
                break
        # An exit record is followed by a little more: the summary, files, the last console lines.
        for batch in Records(file, max(START, (size // BLOCK - 2) * BLOCK)):
            buffer, fields = _split(batch)
            _learn(batch, fields, found)
            if found.facts.ending is None:
                _history(buffer, fields.only(facts.HISTORY), Keys(WALL_KEY.__eq__), found)
    return found


def console_lines(path: Path) -> Iterator[str]:
    """What the run printed. Of a line that was drawn over, as by a progress bar, the last state."""
    pending: dict[int, str] = {}
    with _open(path) as file:
        for batch in Records(file):
            with suppress(wire.WireError):
                kinds = (facts.OUTPUT, facts.OUTPUT_RAW, facts.OUTPUT_LOGGER)
                for record in _of_kinds(batch, _split(batch)[1], *kinds):
                    stream, text = _printed(record)
                    *lines, rest = (pending.get(stream, "") + text).split("\n")
                    pending[stream] = _as_shown(rest) + "\r" * rest.endswith("\r")
                    yield from map(_as_shown, lines)
    yield from filter(None, map(_as_shown, pending.values()))


def _printed(record: wire.Message) -> tuple[int, str]:
    if record.has(facts.OUTPUT_LOGGER):
        return -1, re.sub(r"\n?\Z", "\n", record.child(facts.OUTPUT_LOGGER).text(1), count=1)
    output = record.child(facts.OUTPUT if record.has(facts.OUTPUT) else facts.OUTPUT_RAW)
    return output.integer(1), output.text(3)


def _as_shown(line: str) -> str:
    return line.rstrip("\r").rpartition("\r")[2]
