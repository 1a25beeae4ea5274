"""NIR-VIS data sets: their layouts, their splits, and their aligned faces."""
