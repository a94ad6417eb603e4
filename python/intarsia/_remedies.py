"""Text with the remedies that it names as data, so that the command can word them its own way."""

from collections.abc import Sequence
from typing import NamedTuple, Self

from intarsia._printable import safe_message


class Remedy(NamedTuple):
    """A call to make, an option to give, or a call with an option."""

    operation: str = ""
    option: str = ""
    value: str = ""

    def __str__(self) -> str:
        argument = "=".join(filter(None, [self.option, self.value]))
        return f"{self.operation}({argument})" if self.operation else argument


class Message(str):
    parts: Sequence[str | Remedy]

    def __new__(cls, *parts: str | Remedy) -> Self:
        message = super().__new__(cls, "".join(map(str, parts)))
        message.parts = parts
        return message


def parts_of(problem: object) -> Sequence[str | Remedy]:
    """Of text, an error or a warning."""
    text = problem.args[0] if isinstance(problem, Exception) and problem.args else problem
    return text.parts if isinstance(text, Message) else [str(problem)]


def safe(text: str) -> Message:
    """It may quote users' text, and end up on a terminal."""
    return Message(*(p if isinstance(p, Remedy) else safe_message(p) for p in parts_of(text)))
