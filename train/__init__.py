"""Networks, losses and one training loop. Only `run` and `stages` need pydantic or OpenVINO."""
