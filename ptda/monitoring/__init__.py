"""Many recordings: sensors, their trends, and what to do."""
