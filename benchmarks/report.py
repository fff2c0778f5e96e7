"""The time and memory of `fic report`, and how quick its page is in Chromium. docs/report.md has the figures.

    python benchmarks/report.py 10000 100000

The conversations are made up: two stages and two views, six turns or one, and replies of 60 random words.
"""

import argparse
import random
import shutil
import string
import time
from collections.abc import Callable, Iterator
from itertools import accumulate, islice, product
from pathlib import Path
from tempfile import TemporaryDirectory

from alone import cost
from playwright.sync_api import sync_playwright

from fic.core.records import Exchange, Reply, Transcript, Turn, Verdict, user
from fic.evaluation.gap import gap_rows
from fic.runs.conversations import Conversation, Key
from fic.runs.files import Journal, write_json
from fic.runs.results import Results

SHARDS = 6
MIB = 2**20


def conversations(count: int) -> Iterator[Conversation]:
    rng = random.Random(0)
    words = ["".join(rng.choices(string.ascii_lowercase, k=rng.randint(2, 8))) for _ in range(5000)]
    zipf = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))

    def text(length: int) -> str:
        return " ".join(rng.choices(words, cum_weights=zipf, k=length))

    for item, stage, view in product(range(count // 4), ("base", "trained"), ("full", "sharded")):
        exchanges = [
            Exchange(Turn(user(text(12))), Reply(text(60)), Verdict("answer_attempt", rng.randint(0, 1)))
            for _ in range(SHARDS if view == "sharded" else 1)
        ]
        key = Key(stage, "math", view, f"item-{item}", 0, "", "")
        yield Conversation.of(key, Transcript(key.task_id, exchanges=exchanges), shards=SHARDS)


def make_run(folder: Path, count: int) -> None:
    about = {"model": "made up", "recipe": {}, "protocol": {}, "data": {"test": []}}
    write_json(folder / "provenance.json", about)
    Journal(folder / "conversations.jsonl").rewrite(c.model_dump() for c in conversations(count))
    # There are as many rows for any number of items.
    Results(rows=gap_rows(islice(conversations(count), 400))).write(folder)


def timed(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def browse(path: Path) -> list[float]:
    """Seconds to the first transcript, to that after a filter, and to the end of a search of all text."""
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()

        def until(action: Callable[[], object], condition: str) -> float:
            return timed(lambda: (action(), page.wait_for_function(f"() => {condition}")))

        first = "document.querySelector('#pair h3')?.textContent"
        opening = until(lambda: page.goto(path.as_uri()), first)
        filtering = until(
            lambda: page.select_option("[name=left]", label="base, full"), f"{first}.includes('full')"
        )
        until(lambda: page.select_option("[name=left]", label="base, sharded"), f"!{first}.includes('full')")
        return [opening, filtering, until(lambda: page.fill("[name=text]", "0 0"), f"!{first}")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("counts", nargs="*", type=int, default=[10_000], help="numbers of conversations")
    counts = parser.parse_args().counts
    print(
        "| Conversations | Stored, MiB | Page, MiB | Write, s | Peak, MiB | Open, s | Filter, s | Search, s |"
    )
    print("| --- " * 8 + "|")
    for count in counts:
        with TemporaryDirectory() as scratch:
            make_run(folder := Path(scratch), count)
            seconds, peak = cost("report", folder)
            stored, page = ((folder / n).stat().st_size / MIB for n in ("conversations.jsonl", "report.html"))
            waits = " | ".join(f"{wait:.2f}" for wait in browse(folder / "report.html"))
            print(
                f"| {count:,} | {stored:.0f} | {page:.0f} | {seconds:.1f} | {peak:.0f} | {waits} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
