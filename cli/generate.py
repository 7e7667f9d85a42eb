"""generate.py TEMPLATE [NAME=TEXT...]: prints the template with each @NAME@ filled in.

The names are those of the arguments, and the FIELDS that the to_*.py modules make from table.py.
"""
import re
import sys
from pathlib import Path

import to_c
import to_manual
import to_shells


def fill(template: str, fields: dict[str, str]) -> str:
    """A field that starts a line has that line's indentation on each of its own lines."""
    def field(match: re.Match) -> str:
        indent = match[1] or ""
        return indent + fields[match[2]].replace("\n", "\n" + indent)

    return re.sub(r"(^ +)?@([A-Z_]+)@", field, template, flags=re.M)


if __name__ == "__main__":
    given = dict(argument.split("=", 1) for argument in sys.argv[2:])
    sys.stdout.write(fill(Path(sys.argv[1]).read_text(),
                          {**to_c.FIELDS, **to_manual.FIELDS, **to_shells.FIELDS, **given}))
