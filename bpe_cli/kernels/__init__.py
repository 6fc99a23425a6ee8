"""The hot loops: annotated Python that Cython compiles, running without the GIL.

A module's .pxd file is its interface to the other kernels. Functions listed there are C
functions; private ones say so with decorators. See docs/architecture.md.
"""
