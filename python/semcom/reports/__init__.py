"""Reports that set a paper's published figures beside measured ones."""
