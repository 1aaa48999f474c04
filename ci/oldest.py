"""Print what a user's install needs, pinned to the oldest releases that the project declares."""

import tomllib
from pathlib import Path

project = tomllib.loads(Path("pyproject.toml").read_text(encoding="utf-8"))["project"]
extras = project["optional-dependencies"]
for requirement in project["dependencies"] + extras["tables"] + extras["plot"] + extras["dask"]:
    print(requirement.replace(">=", "=="))
