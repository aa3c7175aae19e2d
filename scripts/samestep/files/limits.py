"""What samestep refuses to read. Each limit is far above real use."""

from pathlib import Path

from samestep.errors import SamestepError

MIB = 1 << 20

# Characters in one line, table cell or JSON Lines record.
MAX_LINE_LENGTH = 64 * MIB
MAX_COLUMNS = 100_000
MAX_CELLS = 500_000_000
# Levels of lists and mappings inside one another, in JSON and YAML.
MAX_NESTING = 100
# Characters in a file that is parsed as a whole.
MAX_DOCUMENT_LENGTH = 2048 * MIB
MAX_YAML_LENGTH = 4 * MIB
# Values in a YAML file, counting what an alias stands for each time that it is used.
MAX_YAML_VALUES = 1_000_000
MAX_UNPACKED_BYTES = 8192 * MIB
# Logs pack 5 to 50 times. Small archives are free to unpack to `_ANY_RATIO_BYTES`.
MAX_UNPACK_RATIO = 200
_ANY_RATIO_BYTES = 64 * MIB
# Files and folders that one search looks at.
MAX_FILES_SCANNED = 200_000


class LimitError(SamestepError):
    """`what` continues a sentence that starts with the file's name."""

    def __init__(self, path: Path | str, what: str, advice: str = "") -> None:
        advice = advice or "Check that it is the file you meant, or pass a smaller extract of it."
        super().__init__(f"{path} {what}, which is past samestep's limit. {advice}", "too-large")


def check_unpacked(path: Path | str, unpacked: int, packed: int) -> None:
    """Refuse an archive of `packed` bytes that has given, or says it holds, `unpacked` bytes."""
    allowed = min(MAX_UNPACKED_BYTES, max(_ANY_RATIO_BYTES, MAX_UNPACK_RATIO * packed))
    if unpacked > allowed:
        raise LimitError(
            path,
            f"unpacks to more than {allowed // MIB:,} MiB from {packed:,} bytes",
            "If it is what it should be, unpack it and pass the unpacked file.",
        )


def check_table(path: Path | str, columns: int, rows: int = 1) -> None:
    if columns > MAX_COLUMNS:
        raise LimitError(path, f"has more than {MAX_COLUMNS:,} columns or keys")
    if columns * rows > MAX_CELLS:
        raise LimitError(path, f"has more than {MAX_CELLS:,} cells")


def too_deep(path: Path | str) -> LimitError:
    return LimitError(path, f"nests values more than {MAX_NESTING} levels deep")


def too_long(path: Path | str) -> LimitError:
    return LimitError(path, f"has a line or cell of more than {MAX_LINE_LENGTH:,} characters")
