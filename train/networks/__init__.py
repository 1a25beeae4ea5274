"""Networks. Images are NCHW floats in -1..1."""
