"""The timed up-and-go, and its phases."""
