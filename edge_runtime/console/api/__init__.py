"""The REST API. Pages change nothing themselves: their forms are sent here."""
