"""The processes of `tokokita up`: a small supervisor, and Dagster's code server, daemon and webserver."""
