"""The operator console and its REST API: `nightgate serve`. See docs/console.md."""
