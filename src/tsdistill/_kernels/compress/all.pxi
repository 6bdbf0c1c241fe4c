# Error-bounded compression.
