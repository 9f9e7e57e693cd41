"""Installed as `driftline.py`, this replaces itself with the package in `driftline_client/`.

Python prefers a package to a module of the same name. So where the server is installed too, this
file is not run, and the server's commands get the client that they were released with.
"""

import sys
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from pathlib import Path

_folder = Path(__file__).with_name("driftline_client")
_spec = PathFinder.find_spec(__name__, [str(_folder)])
if not (_spec and _spec.loader):
    raise ImportError(f"The client's files are missing from {_folder}.")
sys.modules[__name__] = module_from_spec(_spec)
_spec.loader.exec_module(sys.modules[__name__])
