"""One stage for some days: read, apply the rules in orders/, publish."""
