"""What a site stores: people, their templates, and the event log. See docs/formats.md."""
