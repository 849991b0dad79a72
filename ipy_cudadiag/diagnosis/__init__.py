"""Small rules: facts in, findings out."""
