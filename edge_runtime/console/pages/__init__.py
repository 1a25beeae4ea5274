"""The pages, which show what the API's own functions give, and the routes of their edit forms."""
