"""What is known about CUDA, as data, and what is installed on this machine."""
