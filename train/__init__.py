"""Networks, losses and one training loop.

`loop` and all that it imports run with torch, onnx and OpenCV: no pydantic, GStreamer or OpenVINO.
"""
