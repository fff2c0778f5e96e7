"""Sharders, and the check that shards lose no information."""

from fic.sharding.sharders import SHARDERS, shard

__all__ = ["SHARDERS", "shard"]
