"""Runs ONNX graphs on TensorRT or OpenVINO. Needs only numpy and the chosen back end."""
