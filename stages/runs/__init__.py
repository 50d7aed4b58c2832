"""Runs, their plans, their results, and whether each result is current. No torch."""
