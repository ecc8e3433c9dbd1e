"""Game-generic compiled code. Every module but `hashing` is a template: see `templates.instantiate`."""
