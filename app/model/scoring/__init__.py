"""The figures of a model: counting them, telling when they would mislead, and saying why."""
