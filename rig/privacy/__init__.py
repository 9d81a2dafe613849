"""What may leave the lab: codes in place of names, results without them, and pictures with heads covered."""
