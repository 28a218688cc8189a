"""For each language, its tree-sitter wheel and a query for its declarations.

A pattern captures a `name`, at times its `owner`, and the whole as one of the kinds of symbol.
"""

from posixpath import splitext
from typing import NamedTuple


class Grammar(NamedTuple):
    module: str
    query: str
    loader: str = "language"


def _named(kind: str, nodes: str) -> str:
    return "".join(f"({node} name: (_) @name) @{kind}\n" for node in nodes.split())


PYTHON = (
    _named("function", "function_definition")
    + _named("type", "class_definition")
    + """
    (assignment left: (identifier) @name) @value
    (type_alias_statement left: (_) @name) @value
    """
)
LAMBDA = "[(arrow_function) (function_expression) (generator_function)]"
ECMASCRIPT = (
    _named("function", "function_declaration generator_function_declaration method_definition")
    + _named("type", "class_declaration")
    + f"""
    (variable_declarator name: (identifier) @name value: {LAMBDA}) @function
    (variable_declarator name: (identifier) @name
        value: (call_expression arguments: (arguments . {LAMBDA}))) @function
    (variable_declarator name: (identifier) @name value: (class)) @type
    (variable_declarator name: (identifier) @name) @value
    (pair key: (property_identifier) @name value: {LAMBDA}) @function
    (assignment_expression left: (member_expression property: (_) @name) right: {LAMBDA}) @function
    """
)
JAVASCRIPT = (
    ECMASCRIPT
    + f"""
    (field_definition property: (_) @name value: {LAMBDA}) @function
    (field_definition property: (_) @name) @value
    """
)
TYPESCRIPT = (
    ECMASCRIPT
    + _named("function", "function_signature method_signature abstract_method_signature")
    + _named("type", "abstract_class_declaration interface_declaration enum_declaration")
    + _named("type", "type_alias_declaration internal_module")
    + _named("value", "public_field_definition")
    + f"(public_field_definition name: (_) @name value: {LAMBDA}) @function"
)
GO = (
    _named("function", "function_declaration")
    + _named("type", "type_spec type_alias")
    + _named("value", "const_spec var_spec")
    + """
    (method_declaration
        receiver: (parameter_list (parameter_declaration type: (_) @owner))
        name: (_) @name) @function
    """
)
JAVA = (
    _named("function", "method_declaration constructor_declaration compact_constructor_declaration")
    + _named("type", "class_declaration interface_declaration enum_declaration record_declaration")
    + _named("type", "annotation_type_declaration")
    + """
    (field_declaration (variable_declarator name: (_) @name)) @value
    (constant_declaration (variable_declarator name: (_) @name)) @value
    """
)
KOTLIN = (
    _named("function", "function_declaration")
    + _named("type", "class_declaration object_declaration")
    + """
    (type_alias type: (identifier) @name) @type
    (property_declaration (variable_declaration (identifier) @name)) @value
    """
)
CSHARP = (
    _named("function", "method_declaration constructor_declaration local_function_statement")
    + _named("type", "class_declaration struct_declaration interface_declaration enum_declaration")
    + _named("type", "record_declaration delegate_declaration namespace_declaration")
    + _named("value", "property_declaration event_declaration")
    + "(field_declaration (variable_declaration (variable_declarator name: (_) @name))) @value"
)
RUST = (
    _named("function", "function_item function_signature_item macro_definition")
    + _named("type", "struct_item enum_item union_item trait_item type_item mod_item")
    + _named("value", "const_item static_item")
    + "(impl_item type: (_) @name) @type"
)
RUBY = (
    _named("function", "method singleton_method")
    + _named("type", "class module")
    + "(assignment left: (constant) @name) @value"
)
PHP = (
    _named("function", "function_definition method_declaration")
    + _named("type", "class_declaration interface_declaration trait_declaration enum_declaration")
    + """
    (const_declaration (const_element . (name) @name)) @value
    (property_declaration (property_element (variable_name (name) @name))) @value
    """
)
C = (
    _named("function", "preproc_function_def")
    + _named("value", "preproc_def")
    + """
    (function_definition declarator: (_) @name) @function
    (declaration declarator: (function_declarator) @name) @function
    (declaration declarator: (init_declarator) @name) @value
    (type_definition declarator: (_) @name) @type
    (struct_specifier name: (_) @name body: (_)) @type
    (union_specifier name: (_) @name body: (_)) @type
    (enum_specifier name: (_) @name body: (_)) @type
    """
)
CPP = (
    C
    + _named("type", "namespace_definition alias_declaration")
    + """
    (class_specifier name: (_) @name body: (_)) @type
    (field_declaration declarator: (function_declarator) @name) @function
    """
)
SWIFT = (
    _named("type", "class_declaration protocol_declaration")
    + _named("value", "property_declaration")
    + """
    (function_declaration name: (simple_identifier) @name) @function
    (protocol_function_declaration name: (simple_identifier) @name) @function
    (init_declaration "init" @name) @function
    (typealias_declaration "typealias" . (type_identifier) @name) @type
    """
)

GRAMMARS = {
    "py pyi": Grammar("tree_sitter_python", PYTHON),
    "js jsx mjs cjs": Grammar("tree_sitter_javascript", JAVASCRIPT),
    "ts mts cts": Grammar("tree_sitter_typescript", TYPESCRIPT, "language_typescript"),
    "tsx": Grammar("tree_sitter_typescript", TYPESCRIPT, "language_tsx"),
    "go": Grammar("tree_sitter_go", GO),
    "java": Grammar("tree_sitter_java", JAVA),
    "kt kts": Grammar("tree_sitter_kotlin", KOTLIN),
    "cs": Grammar("tree_sitter_c_sharp", CSHARP),
    "rs": Grammar("tree_sitter_rust", RUST),
    "rb rake": Grammar("tree_sitter_ruby", RUBY),
    "php": Grammar("tree_sitter_php", PHP, "language_php"),
    "c": Grammar("tree_sitter_c", C),
    "h cc cpp cxx hh hpp hxx": Grammar("tree_sitter_cpp", CPP),
    "swift": Grammar("tree_sitter_swift", SWIFT),
}
BY_SUFFIX = {
    f".{suffix}": each for suffixes, each in GRAMMARS.items() for suffix in suffixes.split()
}


def grammar_of(path: str) -> Grammar | None:
    return BY_SUFFIX.get(splitext(path)[1].lower())
