"""The schema of `site.toml`, its file, and schedules."""
