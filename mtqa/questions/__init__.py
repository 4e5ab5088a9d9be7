"""This package builds the requests to the writer and the judge, and reads their replies and models' answers."""
