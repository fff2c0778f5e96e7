"""Seeds and digests that depend on content alone, never on order, rank or process."""

import hashlib
import json


def digest(*parts: object) -> str:
    """SHA-256 of JSON-serialisable parts."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()


def derive(*parts: object) -> int:
    """A 31-bit seed, which every generator and server accepts."""
    return int(digest(*parts)[:8], 16) >> 1
