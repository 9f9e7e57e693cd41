"""Trees, which find thresholds and interactions in an instance's numbers and categories.

`table` turns rows into columns, and `memory` keeps the latest of those. From these, `forest` and
`boosting` fit one `tree` at a time. `learner` owns them all.
"""
