"""The table as parts of the completions in docs/completion/, which handle operands themselves."""
import re
from shlex import join, quote

import table
from model import Command, Option

WITH_OPTIONS = [command for command in [*table.COMMANDS, table.AUDITVERIFY] if command.listed]


def description(option: Option) -> str:
    return option.help.partition(";")[0].replace("`", "")


def bash_options(command: Command) -> str:
    words = [option.dashed + "=" * bool(option.value) for option in command.listed]
    return f"{command.name}) echo {' '.join(words)} ;;"


def bash_value(command: Command, option: Option) -> str:
    action = f"_enclos_{option.completer}" if option.completer else ":"
    if option.choices:
        action = join(["_enclos_offer", *option.choices])
    return f"{command.name}/{option.dashed}) {action} ;;"


def zsh_option(option: Option) -> str:
    explanation = re.sub(r"[][\\]", r"\\\g<0>", description(option))
    equals = "=" * bool(option.value and len(option.flag) > 1)
    spec = f"{'*' * option.repeats}{option.dashed}{equals}[{explanation}]"
    if not option.value:
        return spec
    action = {"": " ", "files": "_files"}.get(option.completer, f"_enclos_{option.completer}")
    if option.choices:
        action = f"({' '.join(option.choices)})"
    return ":".join([spec, option.value.lower().replace(":", r"\:"), action])


def zsh_options(command: Command) -> str:
    specs = "".join(f"\n    {quote(zsh_option(option))}" for option in command.listed)
    return f"{command.name}) specs=({specs}\n) ;;"


def fish_option(command: Command, option: Option) -> str:
    words = (["complete", "-c", command.name] if command is table.AUDITVERIFY
             else ["__enclos_option", command.name])
    words += ["-l" if len(option.flag) > 1 else "-s", option.flag, "-d", description(option)]
    if option.completer == "files":
        words += ["-rF"]
    elif option.completer or option.choices:
        words += ["-xa", " ".join(option.choices) or f"(__enclos_{option.completer})"]
    elif option.value:
        words += ["-x"]
    return join(words)


FIELDS = {
    "COMMAND_NAMES": " ".join(command.name for command in table.COMMANDS),
    "OPERATIONS": " ".join(table.OPERATIONS),
    "SWITCHES": " ".join(sorted({option.dashed for command in table.COMMANDS
                                 for option in command.listed if not option.value})),
    "BASH_OPTIONS": "\n".join(map(bash_options, WITH_OPTIONS)),
    "BASH_VALUES": "\n".join(bash_value(command, option) for command in WITH_OPTIONS
                             for option in command.listed if option.value),
    "ZSH_COMMANDS": "\n".join(quote(f"{each.name}:{each.summary}") for each in table.COMMANDS),
    "ZSH_OPTIONS": "\n".join(map(zsh_options, WITH_OPTIONS)),
    "FISH_COMMANDS": "\n".join(join(["__enclos_command", command.name, command.summary])
                               for command in table.COMMANDS),
    "FISH_OPTIONS": "\n".join(fish_option(command, option) for command in WITH_OPTIONS
                              for option in command.listed),
}
