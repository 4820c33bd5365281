"""From data files to documents."""
