"""A model as a deterministic function of its spec and its events. It does no I/O."""
