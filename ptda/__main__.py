"""`python -m ptda`."""

from ptda.cli import main

main()
