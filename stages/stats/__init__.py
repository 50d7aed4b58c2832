"""Scores with their intervals, calibration and ensembles. No torch."""
