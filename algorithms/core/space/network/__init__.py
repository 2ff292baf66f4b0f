"""Street networks: `network.build_network` makes one from lines as they lie, and `snapping.snap` puts points on it."""
