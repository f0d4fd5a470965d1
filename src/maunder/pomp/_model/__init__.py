"""What the user declares, the dry run that checks it, and what happens to one particle."""
