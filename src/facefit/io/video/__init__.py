"""Video: reading and writing through FFmpeg."""
