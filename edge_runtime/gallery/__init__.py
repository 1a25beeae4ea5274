"""Who is enrolled, and how a face is matched against them."""
