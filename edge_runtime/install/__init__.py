"""Changing what a site runs: bundles, the systemd service, and backups."""
