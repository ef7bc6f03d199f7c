"""The compiled kernels, built from cython_ext/. They trust their arguments: lpedge.vision checks them."""
