"""From a user's recordings to verdicts and their evidence."""
