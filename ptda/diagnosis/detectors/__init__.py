"""Each module answers one question about an `Analysis`, and knows of no other."""
