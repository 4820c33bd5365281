"""Reports as people take them away: files, links and terminal output."""
