"""This package computes scores and statistics. Its functions call no paid model and do not open the store."""
