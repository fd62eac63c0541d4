"""Every use of Dagster's internals. Each file says why it is needed, and a test fails if it stops working."""
