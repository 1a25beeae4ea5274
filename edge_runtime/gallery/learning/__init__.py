"""What a door learns of its own site: its error rates, night templates and real pairs."""
