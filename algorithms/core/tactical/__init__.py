"""The methods of the analyst's week."""
