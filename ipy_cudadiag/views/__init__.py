"""Frozen data -> HTML, text, Markdown, dict, DataFrame. Whatever came from outside stays text."""
