"""This package is the command line. It passes flags to the Python API and prints the results."""
