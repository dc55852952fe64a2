"""Files in and out: photos, video, labels, CSV and models."""
