"""Sharders, and the check that shards lose no information."""

from fic.data.sharders.sharders import SHARDERS, shard

__all__ = ["SHARDERS", "shard"]
