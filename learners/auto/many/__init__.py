"""`auto` for more than two classes: one vocabulary, one cap, and a few classes moved by each label.

Start with `learner`, which owns the state, and `rounds`, which learns one label.
"""
