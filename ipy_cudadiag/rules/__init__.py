"""One file for each kind of cause, and one for each question that can be asked."""
