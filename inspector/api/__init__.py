"""The Python API: one module for each public function."""
