"""One recording: detectors give findings, and `decide` ranks them."""
