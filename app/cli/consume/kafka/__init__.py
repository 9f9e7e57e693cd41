"""A consumer group of a Kafka topic. It needs the extra `kafka`."""
