"""A user of your own, who gives the shards in a random order and complains of an early answer.

fic run smoke distil.user=examples/user.py:Impatient --out runs/own-user
"""

import random


class Impatient:
    def __init__(self, brief, seed):
        self.brief, self.rng = brief, random.Random(seed)

    async def next(self, transcript):
        """The next turn, or None to end the conversation."""
        given = self.brief.given(transcript)
        hidden = [shard for shard in self.brief.task.shards if shard not in given]
        if not hidden:
            return None
        shard = self.rng.choice(hidden) if given else hidden[0]
        early = given and not transcript.exchanges[-1].reply.text.endswith("?")
        # `turn` works out the teacher's view, and whether the task is now complete.
        return self.brief.turn(f"I had not finished. {shard.text}" if early else shard.text, given, [shard])
