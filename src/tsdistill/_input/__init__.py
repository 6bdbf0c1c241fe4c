"""The one place where users' data and arguments are checked and converted."""
