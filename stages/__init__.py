"""The stages of the ambistory pipeline, and its command line."""

import os

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
