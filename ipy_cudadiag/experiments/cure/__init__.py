"""Finds the install that cures a failure, by trying installs on copies of the environment."""
