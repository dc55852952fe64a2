"""Photos: files, bytes, PIL images and arrays."""
