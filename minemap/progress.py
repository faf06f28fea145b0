"""Progress bars that stay out of sight on short work."""

import sys
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm


def progress(items: Iterable[Any] | None, task: str, **options: Any) -> tqdm:
    """A bar with the time left, redrawn rarely when it goes to a log file."""
    return tqdm(
        items,
        task,
        delay=2,
        leave=False,
        mininterval=0.2 if sys.stderr.isatty() else 10,
        bar_format="{desc}: {percentage:3.0f}% |{bar:20}| {remaining} left{postfix}",
        **options,
    )
