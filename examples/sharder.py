"""A sharder of your own, for requests that end in their question and part their facts by semicolons.

fic shard tasks.jsonl --sharder examples/sharder.py:by_semicolon --out sharded.jsonl
"""


def by_semicolon(record):
    """The texts of the shards, the intent first. A task with fewer than two is dropped, and counted."""
    *facts, question = (part.strip() for part in record["question"].split(";"))
    return [question, *facts]
