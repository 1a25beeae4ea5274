"""The page that a tablet at the door shows. See docs/door-screen.md."""
