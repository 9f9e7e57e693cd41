"""The experiments of both papers, and ours on detectors. Each module's `report` is one section."""
