"""One HTML page for the shop's owner."""
