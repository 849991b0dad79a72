"""The ways in: check, env, build, a failure and a dead process."""
