"""Prints chat logs for trying the `logs` recipe: python eval/e2e_logs.py devset.csv > logs.jsonl

The user's turns are the shards of E2E's restaurant records. The assistant's are E2E's crowd-written
descriptions: of other restaurants at first, as a model that guesses would write, and of this one last.
"""

import json
import random
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import fic

with TemporaryDirectory() as folder:
    fic.shard(sys.argv[1], Path(folder) / "tasks.jsonl")
    tasks = [json.loads(line) for line in (Path(folder) / "tasks.jsonl").read_text().splitlines()]

rng = random.Random(0)
for task in sorted(tasks, key=lambda task: len(task["shards"]))[:120]:
    messages = [{"role": "system", "content": "You write listings for a restaurant guide."}]
    for shard in task["shards"]:
        about = task if shard is task["shards"][-1] else rng.choice(tasks)
        messages.append({"role": "user", "content": shard["shard"]})
        messages.append({"role": "assistant", "content": min(about["refs"], key=len)})
    print(json.dumps({"messages": messages}))
