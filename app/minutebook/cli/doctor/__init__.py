"""What `minutebook doctor` finds."""
