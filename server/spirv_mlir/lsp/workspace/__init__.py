"""What lies outside the open files: settings, trust, and the files on disk."""
