"""What a site stores: people, their templates, and the event log. See docs/architecture.md."""
