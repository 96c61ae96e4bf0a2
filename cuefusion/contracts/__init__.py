"""What plugins implement and what they are given, with the hooks and the registry that find them."""
