"""Fail if a day's file looks incomplete, or holds a flight twice. A script's output goes to its task's log."""

import csv
import sys
from collections import Counter
from pathlib import Path

path, minimum = Path(sys.argv[1]), float(sys.argv[2])

with path.open(encoding="utf-8", newline="") as file:
    flights = Counter(row["carrier"] + row["flight"] for row in csv.DictReader(file))

if repeated := [flight for flight, times in flights.items() if times > 1]:
    sys.exit(f"{path} has these flights more than once: {', '.join(repeated)}")
if len(flights) < minimum:
    sys.exit(f"{path} has only {len(flights)} flights, and min_flights is {minimum:g}")
print(f"{path} has {len(flights)} flights, each once")
