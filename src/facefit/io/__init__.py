"""Files in and out: photos, video, labels, tables and models."""
