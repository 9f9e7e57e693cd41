"""Rehearse `docker compose up` where no Docker engine runs. docs/deployment.md says how far."""

from pathlib import Path

PROJECT = Path(__file__).parents[2]

# Goes before a command, so that its mounts and its processes end with it.
APART = ("unshare", "--mount", "--pid", "--mount-proc", "--kill-child")
