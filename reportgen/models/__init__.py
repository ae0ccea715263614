"""Equations, tree ensembles and any other predictor, behind one protocol."""
