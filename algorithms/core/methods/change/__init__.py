"""What has changed: between two periods, on the weekly sheet, and in recent clusters."""
