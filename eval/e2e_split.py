"""Split E2E's records among training, development and test: python eval/e2e_split.py devset.csv FOLDER

All rows of a record go to one part, and its reference texts are left out, so that nothing can train on them.
"""

import csv
import random
import sys
from pathlib import Path

PARTS = {"test": slice(100), "dev": slice(100, 148), "train": slice(148, None)}


def split(source: Path, folder: Path) -> None:
    with source.open(encoding="utf-8-sig", newline="") as file:
        records = sorted({row["mr"] for row in csv.DictReader(file)})
    random.Random(0).shuffle(records)
    folder.mkdir(parents=True, exist_ok=True)
    for name, part in PARTS.items():
        with (folder / f"{name}.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([["mr"], *([record] for record in records[part])])


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    split(Path(sys.argv[1]), Path(sys.argv[2]))
