"""What to install, and the command or code that does it."""
