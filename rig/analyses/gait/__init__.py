"""Walking and running: foot strikes and offs, strides, and the angles over a stride."""
