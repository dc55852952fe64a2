"""Time through Python and the command line, with the peers taking turns."""
