"""A user's mends to one person's keypoints: making them, applying them, and finding where they are needed."""
