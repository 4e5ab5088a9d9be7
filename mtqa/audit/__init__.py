"""Accounts of what a run did."""
