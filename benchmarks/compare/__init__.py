"""`auto` against online learners and models that are refitted on a schedule: `make compare`."""
