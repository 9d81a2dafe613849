"""The repetitions of an exercise, with the range of motion of each."""
