"""Frames from files and cameras, through GStreamer."""
