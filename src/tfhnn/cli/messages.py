"""Everything but data goes to standard error."""

import sys
from typing import Any


def say(message: Any) -> None:
    print(message, file=sys.stderr)
