"""The telemetry link: budget, codec, channel, tracker and scores. Knows nothing of GNU Radio."""
