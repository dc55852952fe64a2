"""Photos: files, PIL images and arrays."""
