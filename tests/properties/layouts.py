"""Ways to write the same code differently, starting from what `ast.unparse` gives."""

import ast
import codecs
import re


def parentheses(random, text):
    """Wrap sums, some of them over several lines."""
    lines = text.splitlines()
    marks = []
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.BinOp | ast.Compare) and random.random() < 0.5:
            gap = random.choice(["", "\n"])
            marks.append((node.lineno - 1, node.col_offset, "(" + gap))
            marks.append((node.end_lineno - 1, node.end_col_offset, gap + ")"))
    for row, column, mark in sorted(marks, reverse=True):
        lines[row] = lines[row][:column] + mark + lines[row][column:]
    return "\n".join(lines) + "\n"


def comments(random, text):
    forms = ["{}", "{}", "{}  # why", "# import this\n{}"]
    return "".join(random.choice(forms).format(line) + "\n" for line in text.splitlines())


def blank_lines(random, text):
    return "".join("\n" * random.randrange(3) + line + "\n" for line in text.splitlines() if line)


def quotes(random, text):
    return text.replace("'", '"')


def tabs(random, text):
    return text.replace("    ", "\t")


def continuations(random, text):
    return re.sub(r" [+=] ", lambda found: found[0] + random.choice(["", "\\\n  "]), text)


def crlf(random, text):
    return text.replace("\n", "\r\n")


def bom(random, text):
    return codecs.BOM_UTF8.decode() + text


# In the order in which they can be combined. With none, the text is that of `ast.unparse`.
LAYOUTS = (parentheses, comments, blank_lines, quotes, tabs, continuations, crlf, bom)


def lay_out(random, text, layouts):
    result = text
    for layout in layouts:
        result = layout(random, result)
    assert ast.dump(ast.parse(result.encode())) == ast.dump(ast.parse(text))
    return result.encode()
