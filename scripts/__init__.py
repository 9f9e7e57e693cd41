"""Tools for those who deploy or develop Driftline. Not in the wheel."""
