"""Charts, tables, styles and the ways to show them. Nothing here knows a method."""
