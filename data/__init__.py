"""Files that ship with the package: the demo task, its recorded replies and the primitive libraries."""
