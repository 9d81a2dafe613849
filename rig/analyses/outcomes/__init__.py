"""What all analyses share whose result is a table of attempts, such as jumps."""
