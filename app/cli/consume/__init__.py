"""`driftline consume`: from a queue to a batch route. docs/queues.md states its guarantees."""
