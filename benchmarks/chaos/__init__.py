"""Traffic through injected faults, on processes of its own: `make chaos`."""
