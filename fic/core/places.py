"""Where fic keeps what outlives a run."""

import os
from pathlib import Path


def cache() -> Path:
    return Path(os.environ.get("FIC_CACHE") or "~/.cache/fic").expanduser()
