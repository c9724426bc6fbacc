"""What makes models: needs torch, and no GNU Radio."""
