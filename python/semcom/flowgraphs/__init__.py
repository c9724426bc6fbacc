"""The top blocks that the commands run."""

import os

# GNU Radio logs to standard output by default, which belongs to results.
os.environ.setdefault("GR_CONF_LOG_LOG_FILE", "stderr")
