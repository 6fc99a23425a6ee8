"""The hot loops: annotated Python that Cython compiles, running without the GIL.

A module's .pxd file is its interface to the other kernels. Functions listed there are C
functions; private ones say so with decorators. See docs/architecture.md. The terms:

word    text between separators; in GPT-2's scheme a "chunk", which includes the space before it
piece   a part of a word that is merged on its own, after glossaries or GPT-2's pattern
unit    a part of a piece that is written out
span    any of these three, as byte offsets
symbol  a number for a character, or for the result of a merge
cell    an array element: a symbol in the encoders, the boundary between two in the learner
run     adjacent cells of a piece that can be merged apart from the rest
"""
