"""The table as sections of the man pages (mdoc) and of the reference (Markdown)."""
import re
from typing import Sequence

import table
from model import Command, Key, Option, paragraphs


def sentences(option: Option, extra: str = "") -> str:
    return " ".join(filter(None, [f"{option.text[0].upper()}{option.text[1:]}.", option.more,
                                  extra]))


def key_value(key: Key) -> str:
    return f"[{key.value}, ...]" if key.repeats else key.value or "true|false"


def man_text(text: str) -> str:
    """mdoc wants a line for each sentence. In a literal, a hyphen has to stay ASCII."""
    text = re.sub(r"`(.*?)`", lambda match: r"\fB" + match[1].replace("-", r"\-") + r"\fR", text)
    return re.sub(r"(?<=[\w)]\.) ", "\n", text)


def man_list(items: list[tuple[str, str]]) -> str:
    lines = [f".It {head}\n{man_text(text)}" for head, text in items]
    return "\n".join([".Bl -tag -width Ds", *lines, ".El"])


def man_options(options: Sequence[Option]) -> str:
    return man_list([(f"Fl {option.dashed[1:]}" + f" Ar {option.value}" * bool(option.value),
                      sentences(option)) for option in options])


def man_description(command: Command, exit_status: str = "") -> str:
    texts = [man_text(text) for text in paragraphs(command.about) + paragraphs(exit_status)]
    if command.policy_options:
        texts.append("Takes the\n.Sx POLICY OPTIONS" + (" ,\nand:" if command.options else " ."))
    return "\n.Pp\n".join(texts) + f"\n{man_options(command.options)}" * bool(command.options)


def man_command(command: Command) -> str:
    return f".Ss {command.synopses[0]}\n{man_description(command, command.exit_status)}"


def markdown_table(*rows: Sequence[str]) -> str:
    lines = ["| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in rows]
    return "\n".join([lines[0], "|---" * len(rows[0]) + "|", *lines[1:]])


def markdown_options(options: Sequence[Option]) -> str:
    return markdown_table(["Option", "Meaning"],
                          *([f"`{option.synopsis}`", sentences(option)] for option in options))


def markdown_command(command: Command) -> str:
    blocks = [f"## {command.title}", "\n".join(f"- `{line}`" for line in command.synopses),
              *paragraphs(command.about)]
    if command.policy_options:
        blocks.append("Takes the [policy options](#policy-keys-and-options)"
                      + (", and:" if command.options else "."))
    if command.options:
        blocks.append(markdown_options(command.options))
    return "\n\n".join(blocks + paragraphs(command.exit_status))


def markdown_policy() -> str:
    rows = [[f"`{key.name}: {key_value(key)}`", f"`{key.synopsis}`" if key.flag else "",
             sentences(key, key.in_file)] for key in table.KEYS]
    rows += [["", f"`{option.synopsis}`", sentences(option)] for option in table.POLICY_OPTIONS
             if not isinstance(option, Key)]
    return markdown_table(["Key", "Option", "Meaning"], *rows)


FIELDS = {
    "MAN_COMMANDS": "\n".join(map(man_command, table.COMMANDS)),
    "MAN_POLICY_OPTIONS": man_options(table.POLICY_OPTIONS),
    "MAN_KEYS": man_list([(f"Ic {key.name} : Ar {key_value(key)}", sentences(key, key.in_file))
                          for key in table.KEYS]),
    "MAN_AUDITVERIFY": man_description(table.AUDITVERIFY),
    "MARKDOWN_POLICY": markdown_policy(),
    "MARKDOWN_COMMANDS": "\n\n".join(map(markdown_command, [*table.COMMANDS, table.AUDITVERIFY])),
}
