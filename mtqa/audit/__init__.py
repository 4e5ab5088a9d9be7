"""This package explains what a run did, and measures how far people agree with it."""
