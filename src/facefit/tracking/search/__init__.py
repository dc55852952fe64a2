"""When and where a video is searched for faces, and where it cuts."""
