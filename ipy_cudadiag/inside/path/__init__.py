"""The folder that child processes get on PYTHONPATH."""
