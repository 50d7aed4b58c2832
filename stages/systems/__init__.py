"""One module per family of systems, imported by name. Each exposes its class as SYSTEM."""

BUILT_IN = ("constant", "dynaord", "naive", "cce", "dxa", "ser", "rival", "flan", "prompted")
