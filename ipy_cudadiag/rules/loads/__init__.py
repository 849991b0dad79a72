"""Why a library does not load: one file for each kind of fault."""
