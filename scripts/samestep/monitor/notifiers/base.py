"""What every way of sending shares."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

Settings = Mapping[str, str]


@dataclass(frozen=True)
class Message:
    """`title` is one line."""

    title: str
    body: str


class SendError(Exception):
    """A message did not get there. `transient` failures are worth another try."""

    def __init__(self, reason: str, transient: bool = False, wait: float = 0.0) -> None:
        super().__init__(reason)
        self.transient = transient
        self.wait = wait


def in_parts(message: Message, limit: int, size: Callable[[str], int]) -> list[Message]:
    """A message too long for its service as several, cut between characters."""
    bodies = list(_pieces(message.body, limit, size))
    if len(bodies) == 1:
        return [message]
    return [
        Message(f"{message.title} ({index}/{len(bodies)})".lstrip(), body)
        for index, body in enumerate(bodies, 1)
    ]


def _pieces(text: str, limit: int, size: Callable[[str], int]) -> Iterator[str]:
    start = used = 0
    for index, character in enumerate(text):
        if used + size(character) > limit:
            yield text[start:index]
            start, used = index, 0
        used += size(character)
    yield text[start:]
