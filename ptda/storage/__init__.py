"""Safe writing, the record of ptda's own files, stored arrays, checkpoints and migrations."""
