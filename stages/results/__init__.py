"""Committed results: loading them, their intervals, and comparing two sets. No torch."""
