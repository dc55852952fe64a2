"""Following faces from frame to frame, with a model of each person's pixels."""
