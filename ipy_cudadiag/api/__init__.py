"""The public functions, Report, and the one state object."""
