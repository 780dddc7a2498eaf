"""The bridge: what is happening now, in the memory of one process. No I/O, and the clock is passed in."""
