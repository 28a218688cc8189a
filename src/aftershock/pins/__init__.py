"""Links from test cases to code in any language, and how to find that code again.

The selection engine imports from here with only pytest installed. So only `syntax` imports
tree-sitter, only `documents` imports YAML, and both are loaded when they are first needed.
"""
