"""From a spec's source to files on disk: paths, the Hub, uploads, and the trust that they need."""
