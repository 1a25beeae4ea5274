"""The bundle: a manifest and three ONNX graphs. See docs/architecture.md."""
