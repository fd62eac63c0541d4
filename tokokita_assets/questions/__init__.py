"""Answers over a period. Only days that are whole and up to date count in any of them."""
