"""This package reaches the models. Each provider imports its library only when it is used."""
