"""The read path: minutes and marks become the timeline's input."""
