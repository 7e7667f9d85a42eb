"""The columns of table.py. In a text, `backquotes` mark what is typed literally."""
from dataclasses import dataclass
from typing import Optional, Sequence


@dataclass
class Option:
    flag: str  # without dashes; empty for a key that only files can have
    value: Optional[str]  # the value's name, as in PATH; None for a switch
    help: str  # one line for --help; completions show it up to the first semicolon
    more: str = ""  # further sentences for the man pages and the reference
    choices: Sequence[str] = ()
    completer: str = ""  # "files", or NAME for each shell's function _enclos_NAME
    repeats: bool = False  # values add up

    @property
    def dashed(self) -> str:
        return f"-{self.flag}" if len(self.flag) == 1 else f"--{self.flag}"

    @property
    def synopsis(self) -> str:
        return f"{self.dashed} {self.value}" if self.value else self.dashed

    @property
    def text(self) -> str:
        """The help, with the choices unless the value's name spells them out."""
        if not self.choices or "|" in (self.value or ""):
            return self.help
        first, semicolon, rest = self.help.partition(";")
        return f"{first}: {', '.join(self.choices)}{semicolon}{rest}"


@dataclass
class Key(Option):
    """A key of policy files. C knows it as KEY_NAME, and reads it with launcher/policy/policy.h."""
    repeats: bool = True  # a list; otherwise, as for a switch, the last source wins
    name: str = ""  # if it differs from the flag
    constant: str = ""  # if it is not KEY_NAME
    in_file: str = ""  # sentences that are true only of the key, not of its flag
    check: str = ""  # check_NAME() in launcher/policy/schema.c validates each value
    access: str = ""  # values are paths that must exist, with this Access of enclog.proto
    restricts: bool = False  # runs could do more without it, so its file cannot just vanish
    expanded: bool = False  # "enclos policy" shows its effect on other keys instead
    mapping_advice: str = ""  # the error if an entry is written as a YAML mapping

    def __post_init__(self) -> None:
        self.name = self.name or self.flag
        self.constant = self.constant or f"KEY_{self.name.upper().replace('-', '_')}"
        self.repeats = self.repeats and bool(self.value)


@dataclass
class Command:
    name: str
    usage: Sequence[str]  # each form of the arguments
    summary: str  # for the list of commands
    about: str  # paragraphs, which are wrapped where they are shown
    examples: Sequence[str] = ()
    options: Sequence[Option] = ()
    policy_options: Sequence[Option] = ()  # documented once for all commands that share them
    ignored: Sequence[Option] = ()  # accepted, but not listed
    exit_status: str = ""
    short_usage: str = ""  # for the list of commands, if the usage is too long
    options_first: bool = False  # the first operand ends the options

    @property
    def title(self) -> str:
        return self.name if self.name == "auditverify" else f"enclos {self.name}"

    @property
    def synopses(self) -> list[str]:
        return [f"{self.title} {form}".rstrip() for form in self.usage]

    @property
    def listed(self) -> list[Option]:
        return [*self.policy_options, *self.options]


def paragraphs(text: str) -> list[str]:
    return [" ".join(part.split()) for part in text.split("\n\n") if part]
