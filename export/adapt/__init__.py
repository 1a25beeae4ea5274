"""Fits a bundle to one site, from the views that its door has kept. See docs/learning.md."""
