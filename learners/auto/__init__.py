"""The default learner, `auto`.

It blends eight experts into fast weights, and averages those into slow weights. Start with
`learner`, which owns the state, and `rounds`, which learns one label. docs/auto.md has the design.
"""
