"""From inbox files to rows of text, by day."""
