"""The wide benchmark: many pairs of domains, each with five kinds of difference in its classes."""
