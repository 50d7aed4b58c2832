"""When and where stages run, through Prefect. Knows the DVC graph and nothing about models."""

import os

os.environ.setdefault("DO_NOT_TRACK", "1")
