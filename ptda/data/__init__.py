"""Recordings: file readers, the recordings table, public data sets, splits and windows."""
