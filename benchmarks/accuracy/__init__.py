"""Landmarks, pose and detection against labels, for facefit and its peers."""
