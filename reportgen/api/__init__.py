"""The short forms of the Python API: thin views of the analyses."""
