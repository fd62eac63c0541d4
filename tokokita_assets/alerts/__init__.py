"""Decide what is worth telling, store it, and deliver it until it has arrived."""
