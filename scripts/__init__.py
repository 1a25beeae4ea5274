"""Set-up and demonstrations for a checkout. Not installed."""
