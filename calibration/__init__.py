"""Measuring and setting: the night simulator, data sets, metrics and thresholds. No torch."""
