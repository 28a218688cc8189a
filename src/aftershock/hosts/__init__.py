"""Git hosts and ticket trackers. `kinds.connect` gives an adapter, which the other modules take."""
