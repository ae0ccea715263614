"""The output folder: lock, staging, manifest and history."""
