"""Tree ensembles, read from their libraries into one form and walked exactly."""
