"""What each command does, apart from its options and what it prints."""
