"""This package pairs tracks: it chooses pairs or takes a user's list, assigns splits, and finds duplicate audio."""
