"""Name the packages that `.ci/gpu` needs and this Python lacks. It imports only the standard library."""

import re
import sys
import tomllib
from importlib import metadata
from pathlib import Path

UNUSED = {"datasets", "math-verify", "openpyxl"}
"""Of fic's dependencies, those that only other data and graders import."""


def missing() -> list[str]:
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
    needed = {re.split("[<>=]", line)[0]: line for line in [*project["dependencies"], "pytest", "hypothesis"]}
    return [line for name, line in needed.items() if name not in UNUSED and not _installed(name)]


def _installed(name: str) -> bool:
    return any(metadata.distributions(name=name))


if __name__ == "__main__" and (lines := missing()):
    quoted = " ".join(f"'{line}'" for line in lines)
    print(
        f"{sys.executable} lacks {quoted}. Install them. With no network, run this on a like machine that "
        f"has one, and put the folder on PYTHONPATH here:\n  pip install --target FOLDER {quoted}",
        file=sys.stderr,
    )
    sys.exit(2)
