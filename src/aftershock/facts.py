"""The words in which the recorder tells the selector what a trace did, besides running lines.

A recorded child imports this module, so it must import nothing.
"""

# Kinds of trace.
TEST = "test"
FIXTURE = "fixture"  # set-up and teardown of a fixture that outlives a test
COLLECTION = "collection"  # of one file
IMPORT = "import"  # one module-level statement
MEMO = "memo"  # all that ran beneath a function which keeps its work in a global
CACHE = "cache"  # all that ran beneath a function wrapped by functools.lru_cache
SESSION = "session"  # hooks, and whatever else belongs to no test
OUTSIDE = "outside"  # what one third-party package loaded, and may have kept

# Facts. All but the last two are prefixes.
OPENED = "file:"
LISTED = "folder:"
LOADED = "module:"  # a file run as a module by something other than an import statement
IMPORTED = "import:"  # a module asked for by name
WORD = "word:"  # a name in code that was compiled at run time
VARIABLE = "env:"
REQUESTED = "fixture:"
CHILD = "child:"
OPAQUE = "opaque"  # something ran that could not be followed
USES_PLUGIN = "plugin"  # a third-party fixture or mark

ANY_VARIABLE = "*"
