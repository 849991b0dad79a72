"""What is known of a failure."""
