"""`auto` against River and Vowpal Wabbit: `make compare`."""
