"""The time and memory of `fic shard` and `fic grade` by the number of tasks. docs/data.md has the figures.

    python benchmarks/scale.py 7500 75000

The tasks are made-up sums of four sentences, no two alike. Each gets one worked reply, wrong half the time.
"""

import argparse
import json
import random
from pathlib import Path
from tempfile import TemporaryDirectory

from alone import cost

NAMES = ("Ana", "Ben", "Chidi", "Dana", "Emil", "Farah")
THINGS = ("pens", "apples", "stamps", "tickets", "marbles")


def problem(rng: random.Random, number: int) -> tuple[dict[str, str], dict[str, str]]:
    (one, other), things = rng.sample(NAMES, 2), rng.choice(THINGS)
    had, boxes, each, given = 100 + number, rng.randint(2, 30), rng.randint(2, 50), rng.randint(2, 99)
    left = had + boxes * each - given
    question = (
        f"{one} starts the week with {had} {things} in a drawer. On Monday {one} buys {boxes} boxes that "
        f"hold {each} {things} each. On Friday {one} gives {given} of them to {other}. "
        f"How many {things} does {one} have at the end of the week?"
    )
    working = f"The boxes hold {boxes} * {each} = {boxes * each} {things}, and {given} of all go to {other}."
    said = f"{working}\nSo {one} has **{left + rng.randint(0, 1)}** {things} at the end of the week."
    task_id = f"sum-{number}"
    return {"task_id": task_id, "question": question, "answer": f"{working}\n#### {left}"}, {
        "task_id": task_id,
        "reply": said,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("counts", nargs="*", type=int, default=[7500], help="numbers of tasks")
    print("| Tasks | File, MiB | Shard, s | Peak, MiB | Grade, s | Peak, MiB |\n" + "| --- " * 6 + "|")
    for count in parser.parse_args().counts:
        rng = random.Random(0)
        with TemporaryDirectory() as scratch:
            tasks, replies, sharded = (Path(scratch, f"{n}.jsonl") for n in ("tasks", "replies", "sharded"))
            pairs = [problem(rng, number) for number in range(count)]
            for side, path in enumerate((tasks, replies)):
                path.write_text("".join(json.dumps(pair[side]) + "\n" for pair in pairs))
            costs = cost("shard", tasks, sharded), cost("grade", sharded, replies)
            cells = " | ".join(f"{seconds:.1f} | {peak:.0f}" for seconds, peak in costs)
            print(f"| {count:,} | {tasks.stat().st_size / 2**20:.0f} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
