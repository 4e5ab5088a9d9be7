"""This package writes and judges captions, questions and queries from audio measurements, without a model.

It also parses what a text asks or states about tempo, key and other measurable properties.
"""
