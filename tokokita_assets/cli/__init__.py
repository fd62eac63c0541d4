"""The `tokokita` command."""
