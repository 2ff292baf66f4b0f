"""Where to patrol and whether it worked: plans, near repeats, risk terrain and operations."""
