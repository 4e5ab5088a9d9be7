"""This package computes scores and statistics. It calls no paid model and does not open the workspace's database."""
