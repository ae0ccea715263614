"""What each command does, from a study to its files."""
