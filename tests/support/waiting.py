from benchmarks.processes import wait_until

__all__ = ["wait_until"]
