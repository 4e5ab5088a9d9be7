"""Decoding, measuring and synthesising audio."""
