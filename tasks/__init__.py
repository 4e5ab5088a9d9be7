"""One stage per file. Each is one Prefect task that reads its input from the store and writes its output there."""

import os

# Prefect reads these when it is imported, and would otherwise report its use to its makers.
os.environ.setdefault("DO_NOT_TRACK", "1")
os.environ.setdefault("PREFECT_SERVER_ANALYTICS_ENABLED", "false")
