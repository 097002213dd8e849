"""The process that a user starts. It launches this machine's nodes, passes on commands, and keeps the record."""
