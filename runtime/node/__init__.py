"""The process of one processor: its peers, its models, and the frames through it. It starts in `process`."""
