"""Files and frames in; tables and models out."""
