"""Serial wire formats, free of I/O and of clocks: bytes and the time go in, bytes and outcomes come out."""
