"""What `RPFBDetector` learns from healthy recordings, and how."""
