"""Data only: NVIDIA's libraries, other runtimes, support tables and the frameworks."""
