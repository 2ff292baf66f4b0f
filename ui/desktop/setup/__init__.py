"""The set-up window: a page for each part of the agency's file, over the algorithm `setupagency`."""
