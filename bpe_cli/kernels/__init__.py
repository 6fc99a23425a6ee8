"""The hot loops: annotated Python that Cython compiles, running without the GIL.

A module's .pxd file is its interface to the other kernels. Functions listed there are C
functions; private ones say so with decorators. See docs/architecture.md. The terms:

record  what is encoded at once: a line, or a document, which may hold line ends
block   whole records, about a megabyte of them, which one worker takes at a time
word    text between separators, and what the cache is keyed by
chunk   the word of a model that encodes whitespace; it includes the space before it
piece   a part of a word that is merged on its own, after any glossary and splitting pattern
unit    a part of a piece that is written out; also its row in the table of units
mark    a sign that is no part of the text, such as `</w>` or `▁`; in Unicode's tables, an accent
span    a word, piece or unit, as byte offsets
symbol  a number for a character, or for the result of a merge
cell    an array element: a symbol in the encoders, the boundary between two in the learner
run     adjacent cells of a piece that can be merged apart from the rest
"""
