"""The running door: its loop, its outputs, its health and its control socket."""
