"""Adds the package `driftline` to the wheel and to the source archive."""

from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

_PLACE = "driftline_client/driftline"


class AddPackage(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        in_archive, in_checkout = Path(self.root, _PLACE), Path(self.root).parent / "driftline"
        source = in_archive if in_archive.is_dir() else in_checkout
        build_data["force_include"][str(source)] = _PLACE
