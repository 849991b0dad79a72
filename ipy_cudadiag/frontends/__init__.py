"""The magic, the hook, the widget and the command line."""
