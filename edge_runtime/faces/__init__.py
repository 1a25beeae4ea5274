"""From pixels to numbers: detection, alignment, quality, embedding, tracking and liveness."""
