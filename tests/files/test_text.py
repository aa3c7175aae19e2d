import gzip
import os
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from samestep.errors import SamestepError
from samestep.files import limits, text

SAMPLE = "step,précision\n1,0.5\n2,0.75\n"


def saved(data, name="log"):
    Path(name).write_bytes(data)
    return Path(name)


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
def test_any_encoding_and_line_ending(encoding, ending, packed):
    data = SAMPLE.replace("\n", ending).encode(encoding)
    path = saved(gzip.compress(data) if packed else data)
    assert text.read_text(path) == SAMPLE
    assert list(text.read_lines(path)) == SAMPLE.splitlines(keepends=True)
    assert SAMPLE.startswith(text.head(path)) and len(text.head(path)) >= len(SAMPLE) - 1


@given(st.text("ab損é\r\n"), st.integers(4, 9), st.booleans())
def test_block_edges_change_nothing(content, size, packed):
    data = content.encode()
    path = saved(gzip.compress(data) if packed else data)
    assert "".join(text.blocks(path, size)) == content.replace("\r\n", "\n").replace("\r", "\n")


def test_only_line_feeds_end_lines():
    assert list(text.read_lines(saved("a\u2028b\x0cc\nd".encode()))) == ["a\u2028b\x0cc\n", "d"]


def test_appended_gzip_members_are_one_text():
    data = gzip.compress(b"one\n") + gzip.compress(b"two\n") + bytes(20)
    assert text.read_text(saved(data)) == "one\ntwo\n"


def test_an_unfinished_gzip_gives_what_it_holds():
    content = "".join(f"{step},損{step * step}\n" for step in range(60))
    data = gzip.compress(content.encode())
    read = [text.read_text(saved(data[:end])) for end in range(3, len(data))]
    assert all(map(content.startswith, read))
    assert read[-1] == content


def test_a_damaged_gzip_is_an_error():
    data = bytearray(gzip.compress(SAMPLE.encode() * 50))
    data[-6] ^= 1
    with pytest.raises(SamestepError, match="damaged gzip"):
        text.read_text(saved(data))


def test_what_is_no_text_has_no_head():
    os.mkfifo("pipe")
    binary = saved(bytes(range(256)) * 8)
    assert [text.head(path) for path in (binary, Path("pipe"), Path(), Path("absent"))] == [""] * 4
    with pytest.raises(SamestepError, match="not a text file"):
        text.read_text(binary)
    with pytest.raises(SamestepError, match="not a regular file"):
        text.read_text(Path("pipe"))


def test_head_follows_a_growing_file():
    assert text.head(saved(b"a\n")) == "a\n"
    assert text.head(saved(b"a\nb\n")) == "a\nb\n"


def test_an_archive_that_unpacks_too_far_is_refused():
    path = saved(gzip.compress(b"\n" * limits.MIB) * 70)
    with pytest.raises(limits.LimitError, match="unpacks to more than 64 MiB"):
        for _ in text.line_blocks(path):
            pass


def test_a_line_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "MAX_LINE_LENGTH", 2 * limits.MIB)
    assert len(list(text.read_lines(saved(b"x" * 2 * limits.MIB + b"\n")))) == 1
    with pytest.raises(limits.LimitError, match="line or cell"):
        list(text.read_lines(saved(b"x" * (2 * limits.MIB + 1) + b"\n")))


@pytest.mark.parametrize(
    ("content", "encodings"),
    [
        ("step,训练损失,准确率\n1,2,3\n", ["gbk", "utf-8"]),
        ("第1轮 损失: 1.5\n" * 9, ["gbk", "utf-8"]),
        ("Эпоха;Потери;Точность, %\n1;0,5;81\n", ["cp1251", "utf-8"]),
        ("step,лосс\n", ["cp1251", "utf-8"]),
        ("époque;précision créée;größe;ação\n", ["cp1252", "utf-8"]),
    ],
)
def test_chinese_and_russian_code_pages(content, encodings):
    for encoding in encodings:
        assert text.read_text(saved(content.encode(encoding), encoding)) == content


def test_a_stray_byte_does_not_cost_a_file_its_utf_8():
    assert text.read_text(saved("損失 ███\n".encode() + b"caf\xe9\n")) == "損失 ███\ncafé\n"
