"""The study file, with each setting declared once."""
