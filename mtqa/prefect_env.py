"""This module turns off Prefect's telemetry. Import it first, since Prefect reads its environment on import."""

import os

# Without these, Prefect would report its use to its makers.
os.environ.setdefault("DO_NOT_TRACK", "1")
os.environ.setdefault("PREFECT_SERVER_ANALYTICS_ENABLED", "false")
