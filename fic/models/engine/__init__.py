"""The local engine: continuous batching over a paged KV cache with shared prefixes."""
