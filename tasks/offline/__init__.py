"""The offline profile's makers: rules over measurements, in place of each model."""
