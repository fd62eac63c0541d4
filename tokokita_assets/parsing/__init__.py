"""Numbers and times from text, and the array code that keeps the rules in orders/ fast."""
