"""A consumer group of a Redis stream."""
