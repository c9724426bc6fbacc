"""Where items come from: files, built-in drives and live feeds."""
