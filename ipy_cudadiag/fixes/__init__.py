"""The only code that changes the process: apply, undo, remember."""
