"""A slow, plain model of RQL, and random plans to run on it. It shares no code with the engine."""
