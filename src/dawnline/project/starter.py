"""The example project that `dawnline init` writes."""

import os
import warnings
from pathlib import Path

import tzlocal

from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.model.dates.parsing import parse_zone
from dawnline.project.root import SPACE_FILE, WORKFLOWS_FOLDER, misspelt_space_file

_SPACE = """\
# What all workflows of this project share.
timezone: {zone}

# For every task that does not say otherwise.
defaults:
  timeout: 1h
"""

_ORDERS = """\
# A workflow is named by its file. Try this one:
#   dawnline apply
#   dawnline run orders --date 2026-03-05
schedule: daily 02:00  # each run covers the day before, its business date

tasks:
  load:
    # SQL runs on the embedded DuckDB. Deleting the date first makes a rerun safe.
    sql: |
      CREATE TABLE IF NOT EXISTS orders (ds DATE, id INTEGER, amount INTEGER);
      DELETE FROM orders WHERE ds = '${bizdate_iso}';
      INSERT INTO orders SELECT '${bizdate_iso}', n, 10 * n FROM range(1, 6) AS t(n);
"""

_REPORT = """\
# To run both workflows for a week:
#   dawnline backfill orders --from 2026-03-01 --to 2026-03-07 --downstream
schedule: daily 03:00
depends_on: orders  # waits for the same business date of that workflow

tasks:
  total:
    sql: SELECT sum(amount) AS revenue FROM orders WHERE ds = '${bizdate_iso}'
    outputs: [revenue]  # this column of the first row reaches the tasks that follow
  announce:
    after: total
    shell: echo "Revenue on $bizdate_iso was $revenue"
"""

_GITIGNORE = """\
.dawnline/
__pycache__/
"""


def create_project(folder: Path) -> list[Path]:
    """Writes the project and returns its files. An existing .gitignore is kept."""
    files = {
        folder / SPACE_FILE: _SPACE.format(zone=_local_zone()),
        folder / WORKFLOWS_FOLDER / "orders.yaml": _ORDERS,
        folder / WORKFLOWS_FOLDER / "report.yaml": _REPORT,
    }
    if not os.path.lexists(folder / ".gitignore"):
        files[folder / ".gitignore"] = _GITIGNORE
    try:
        for path in (*files, folder / (misspelt_space_file(folder) or SPACE_FILE)):
            if os.path.lexists(path):
                raise InputError(Message("project.starter_exists", path=path))
        (folder / WORKFLOWS_FOLDER).mkdir(parents=True, exist_ok=True)
        for path, text in files.items():
            with path.open("x", encoding="utf-8") as file:
                file.write(text)
    except OSError as error:
        message = Message("project.cannot_write_starter", filename=error.filename, strerror=error.strerror)
        raise InputError(message) from None
    return list(files)


def _local_zone() -> str:
    """Returns this machine's time zone, or UTC if the zone has no name, as in many containers."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return parse_zone(tzlocal.get_localzone_name() or "UTC").key
    except (LookupError, ValueError, OSError):
        return "UTC"
