"""What has been delivered: each version of each order, which copy stands, and how far each source reaches."""
