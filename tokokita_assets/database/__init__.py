"""Keep the valid lines and the days' states in the user's own SQL database."""
