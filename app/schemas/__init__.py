"""What the wire shows: a model's spec, the requests and the replies."""
