"""One documented entry for each tool, in a folder for each toolbox group. Each entry decides its verdict."""
