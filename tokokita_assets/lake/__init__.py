"""The home folder: its paths, atomic publishing, locks, and the records of what is built."""
