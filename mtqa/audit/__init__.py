"""Accounts of what a run did, and of how far people agree with it."""
