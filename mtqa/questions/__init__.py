"""This package builds the requests to the LLMs that write and judge questions, and reads their replies.

It also reads and grades the answers of models under evaluation.
"""
