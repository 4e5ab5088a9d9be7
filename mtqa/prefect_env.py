"""Prefect's environment variables. Import this module before Prefect, which reads them when it is imported."""

import os

# Without these, Prefect would report its use to its makers.
os.environ.setdefault("DO_NOT_TRACK", "1")
os.environ.setdefault("PREFECT_SERVER_ANALYTICS_ENABLED", "false")
