"""What a user can ask for. Each workflow is one function that takes a request and returns a report."""
