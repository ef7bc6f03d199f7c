"""Rebuilds the weights in lpedge/vision/weights. Run `python -m training --help`."""
