"""From inbox files to rows of text, by day."""

# Raise this when the same file would give other rows. Every file in the inbox is then read again.
READER_VERSION = 1
