"""Measures a bundle or a translator on a data set, and reports it."""
