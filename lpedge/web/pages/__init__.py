"""One module for each page. They only turn forms into calls on `lpedge.service` and `lpedge.store`."""
