"""The field sharder: the intent and the fields to come, then one fact a shard."""

from fic.core.records import Shard, Task
from fic.data.readers.structured import intent, readable, statement


def by_field(task: Task) -> list[Shard]:
    facts = task.fields.get("facts")
    if not isinstance(facts, dict) or not facts:
        return []
    *names, last = map(readable, facts)
    listed = f"{', '.join(names)} and {last}" if names else last
    first = Shard(1, f"{intent(task.fields)} I will give you these details: {listed}.")
    return [first] + [
        Shard(number, statement(field, str(value)), {"field": readable(field)})
        for number, (field, value) in enumerate(facts.items(), 2)
    ]
