"""The methods: arrays in, frozen dataclasses out. No QGIS, no Qt, no files."""
