"""Walks loads, and finds the copies and steps that cure them. It words nothing."""
