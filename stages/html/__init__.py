"""Report templates and charts. Nothing here imports torch."""
