"""Send the paragraphs of installed packages' READMEs and changelogs to the hook, one by one.

Exits 1 if it blocks 0.2% of them or more.
"""

import argparse
import re
import sys
import sysconfig
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.hook.accuracy import blocked

MOST_BLOCKED = 0.002
_DOCUMENT = re.compile(r"METADATA|(readme|change(s|log)|history|news)(\.(md|rst|txt))?", re.I)


def paragraphs(folders: Sequence[Path]) -> Iterator[str]:
    """Paragraphs of at least eight words. A package's METADATA holds its README."""
    for folder in folders:
        for path in sorted(folder.rglob("*")):
            if _DOCUMENT.fullmatch(path.name) and path.is_file():
                parts = re.split(r"\n\s*\n", path.read_text(encoding="utf-8", errors="replace"))
                yield from (p for p in parts[path.name == "METADATA" :] if len(p.split()) >= 8)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.hook.prose", description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path, help="default: this Python's packages")
    parser.add_argument("--show", action="store_true", help="print the blocked paragraphs")
    options = parser.parse_args()
    texts = list(
        dict.fromkeys(paragraphs(options.folders or [Path(sysconfig.get_path("purelib"))]))
    )
    if not texts:
        parser.error("found no README or changelog")
    answers = blocked([{"reply": text} for text in texts])
    stopped = [text for text, answer in zip(texts, answers, strict=True) if answer]
    print(f"Blocked {len(stopped)} of {len(texts)} paragraphs ({len(stopped) / len(texts):.3%}).")
    for text in stopped if options.show else ():
        print(f"\n{text[:600]}")
    return int(len(stopped) / len(texts) >= MOST_BLOCKED)


if __name__ == "__main__":
    sys.exit(main())
