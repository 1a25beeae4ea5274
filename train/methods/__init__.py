"""A method is networks and their losses. The loop, the data and the metrics are shared."""
