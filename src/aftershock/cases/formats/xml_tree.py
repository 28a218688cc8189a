"""XML without entities, which could multiply a file or read another."""

from contextlib import suppress
from xml.etree import ElementTree
from xml.etree.ElementTree import Element
from xml.parsers import expat

from aftershock.errors import UserError


class _RootReachedError(Exception):
    pass


def guarded_parser(name: str) -> expat.XMLParserType:
    def refuse_definitions(_name: str, _system: object, _public: object, defines: bool) -> None:
        if defines:
            raise UserError(
                f"{name} has a DOCTYPE with definitions, which are not allowed",
                "Remove the <!DOCTYPE ...> at its top.",
            )

    parser = expat.ParserCreate()
    parser.StartDoctypeDeclHandler = refuse_definitions
    return parser


def parse_xml(name: str, content: bytes) -> Element:
    """Tags lose their namespace."""

    def stop(_tag: str, _attributes: object) -> None:
        raise _RootReachedError

    prolog = guarded_parser(name)
    prolog.StartElementHandler = stop
    try:
        with suppress(_RootReachedError):
            prolog.Parse(content, True)
        root = ElementTree.fromstring(content)
    except (expat.ExpatError, ElementTree.ParseError, LookupError, ValueError) as error:
        raise UserError(f"{name} is not valid XML: {error}") from None
    if root.tag.startswith("{"):
        for element in root.iter():
            element.tag = element.tag.rpartition("}")[2]
    return root
