"""The parts that a saved model may hold. Their tags and keys are the file format."""

from collections.abc import Callable
from typing import Any, TypeVar

State = dict[str, Any]
Part = TypeVar("Part", bound=type)

PARTS: dict[str, tuple[type, dict[str, str]]] = {}  # by tag: the class, and each key's field
TAGS: dict[type, str] = {}


def stored(tag: str, *keys: str, **renamed: str) -> Callable[[Part], Part]:
    """Save a dataclass under `tag`. A key names its field, or is given as ``key="field"``."""

    def register(cls: Part) -> Part:
        PARTS[tag], TAGS[cls] = (cls, {key: key for key in keys} | renamed), tag
        return cls

    return register


def state_of(part: object) -> tuple[str, State]:
    tag = TAGS[type(part)]
    return tag, {key: getattr(part, name) for key, name in PARTS[tag][1].items()}


def restore(tag: str, state: State) -> Any:
    cls, fields = PARTS[tag]
    return cls(**{name: state[key] for key, name in fields.items()})
