"""Following a message's advice, as a user would: from its text alone."""

import re
import shlex

from tfhnn import InputError


def keywords(message):
    """The Python keywords of each cure in a message."""
    found = re.findall(r"` \(in Python, (.*?)\)(?:\. For |$)", message)
    return [eval(f"dict({text})") for text in found]


def flags(message):
    """The command-line arguments of each cure in a message."""
    return [shlex.split(text) for text in re.findall(r"say `(.*?)`", message)]


def outcomes(read, source, steps=3, **options):
    """What `read` returns or, if it stops, what each of its cures leads to. All must work."""
    try:
        return [read(source, **options)]
    except InputError as error:
        cures = keywords(str(error))
        assert cures and steps, f"{options} led to: {error}"
    return [
        found for cure in cures for found in outcomes(read, source, steps - 1, **options | cure)
    ]
