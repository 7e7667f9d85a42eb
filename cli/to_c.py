"""The table as C: constants, getopt's arrays, and the text of --help."""
import json
import re
import textwrap

import table
from model import Command, Key, Option, paragraphs

HELP_WIDTH = 96


def plain(text: str) -> str:
    """A literal of several words is quoted, and its spaces are marked so that it is not wrapped."""
    def literal(match: re.Match) -> str:
        return "'" + match[1].replace(" ", "\0") + "'" if " " in match[1] else match[1]

    return re.sub(r"`(.*?)`", literal, text)


def wrap(text: str, lead: str = "") -> str:
    return textwrap.fill(plain(text), HELP_WIDTH, initial_indent=lead, break_on_hyphens=False,
                         subsequent_indent=" " * len(lead)).replace("\0", " ")


def usage(lines: list[str]) -> str:
    return "Usage: " + "\n       ".join(lines)


def command_help(command: Command) -> str:
    width = max((len(option.synopsis) for option in command.listed), default=0)
    options = [wrap(option.text, f"  {option.synopsis:{width}}  ") for option in command.listed]
    blocks = [usage(command.synopses), *map(wrap, paragraphs(command.about)), "\n".join(options),
              *map(wrap, paragraphs(command.exit_status)),
              "\n  ".join(["Examples:", *command.examples])]
    return "\n\n".join(filter(None, blocks))


def enclos_help() -> str:
    forms = [f"{each.title} {each.short_usage or each.usage[0]}" for each in table.COMMANDS]
    width = max(map(len, forms))
    lines = [f"{form:{width}}   {each.summary}" for form, each in zip(forms, table.COMMANDS)]
    return f"{usage([*lines, 'enclos --version'])}\n\n{table.ENCLOS_HELP}"


def string(text: str) -> str:
    return "\n    ".join(json.dumps(line + "\n") for line in text.splitlines())


def flag_constant(option: Option) -> str:
    if isinstance(option, Key):
        return f"FIRST_KEY_FLAG + {option.constant}"
    return f"FLAG_{option.flag.upper().replace('-', '_')}"


def flag_constants(commands: list[Command]) -> str:
    names = {flag_constant(option) for command in commands for option in command.listed
             if not isinstance(option, Key)}
    return "\n".join(f"{name}," for name in sorted(names))


def syntax(command: Command) -> str:
    options = [*command.listed, *command.ignored]
    rows = [f'{{"{option.flag}", {"required" if option.value else "no"}_argument, NULL, '
            f"{flag_constant(option)}}}," for option in options]
    return "\n    ".join([
        f"const struct syntax {command.name}_syntax = {{",
        f'.command = "{command.title}",',
        f".options_first = {json.dumps(command.options_first)},",
        ".flags = (const struct option[]){", *rows, "{\"help\", no_argument, NULL, 'h'}, {0}},",
        ".help =", string(enclos_help() if command.name == "help" else command_help(command)),
    ]) + "\n};"


def key_row(key: Key) -> str:
    fields = {
        "name": json.dumps(key.name),
        "flag": key.flag and json.dumps(key.flag),
        "access": key.access and f"ENCLOG__ACCESS__{key.access}",
        "is_switch": not key.value and "true",
        "is_list": key.repeats and "true",
        "restricts": key.restricts and "true",
        "is_expanded": key.expanded and "true",
        "mapping_advice": key.mapping_advice and json.dumps(key.mapping_advice),
        "check": key.check and f"check_{key.check}",
    }
    given = ", ".join(f".{name} = {value}" for name, value in fields.items() if value)
    return f"[{key.constant}] = {{{given}}}"


FIELDS = {
    "C_KEYS": "\n".join(f"{key.constant}," for key in table.KEYS),
    "C_KEY_ROWS": ", \\\n".join(map(key_row, table.KEYS)),
    "C_PARTS": "\n".join(f"PART_{part.upper()}," for part in table.PARTS),
    "C_PART_NAMES": ", ".join(map(json.dumps, table.PARTS)),
    "C_COMMANDS": " ".join(f"X({command.name})" for command in table.COMMANDS),
    "C_ENCLOS_FLAGS": flag_constants(table.COMMANDS),
    "C_ENCLOS_SYNTAX": "\n\n".join(map(syntax, table.COMMANDS)),
    "C_AUDITVERIFY_FLAGS": flag_constants([table.AUDITVERIFY]),
    "C_AUDITVERIFY_SYNTAX": syntax(table.AUDITVERIFY),
    "C_OPERATIONS": json.dumps(", ".join(table.OPERATIONS)),
    "C_FORMATS": json.dumps(f"{', '.join(table.FORMATS[:-1])} or {table.FORMATS[-1]}"),
    "C_PRUNE_DAYS": f'"{table.PRUNE_DAYS}"',
}
