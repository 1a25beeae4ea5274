"""Other systems that hear of decisions: an access panel, and a webhook."""
