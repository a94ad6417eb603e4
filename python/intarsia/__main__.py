"""`python -m intarsia` is the command `intarsia`."""

from intarsia.command import main

main(prog_name="intarsia")
