"""The manual's pages, taken apart into links, code blocks, commands and shown output."""
import re
from dataclasses import dataclass

from markdown_it import MarkdownIt

from harness import PROJECT

# What differs from one run or host to the next.
VOLATILE = [
    r"\d{8}-\d{6}-\d{6}-[0-9a-f]{6}",  # a log's name
    r"sha256:[0-9a-f]{64}",
    r"SHA256:[\w+/]{43}",
    r"\b[0-9a-f]{12}\b",
    r"(?<=^healthy: )\d+ held",
    r" {2,}",
]


@dataclass
class Command:
    line: str
    output: list = None  # None if the page shows none

    @property
    def status(self):
        stated = re.search(r"# exit (\d+)$", self.line)
        return int(stated[1]) if stated else 0


class Page:
    def __init__(self, path):
        self.path, self.name = path, path.name
        self.tokens = MarkdownIt().enable("table").parse(path.read_text())
        self.inline = [child for token in self.tokens for child in token.children or []]

    def links(self):
        return [token.attrs.get("href") or token.attrs["src"] for token in self.inline
                if token.type in ("link_open", "image")]

    def anchors(self):
        """As GitHub makes them."""
        return {re.sub(r"[^\w -]", "", title.content.lower()).replace(" ", "-")
                for token, title in zip(self.tokens, self.tokens[1:])
                if token.type == "heading_open"}

    def spans(self):
        return [token.content for token in self.inline if token.type == "code_inline"]

    def column(self, title):
        """The cells under that title, in all tables that have it."""
        cells, row, titles = [], [], []
        for token, following in zip(self.tokens, self.tokens[1:]):
            if token.type == "tr_open":
                row = []
            elif token.type in ("th_open", "td_open"):
                row.append(following.content)
            elif token.type == "tr_close" and following.type == "thead_close":
                titles = row
            elif token.type == "tr_close" and title in titles:
                cells.append(row[titles.index(title)])
        return cells

    def blocks(self, *languages):
        """Of those languages, or all. One that names none is shell."""
        found = [(token.info or "sh", token.content) for token in self.tokens
                 if token.type in ("fence", "code_block")]
        return [block for block in found if not languages or block[0] in languages]

    def commands(self):
        found = []
        for language, text in self.blocks("sh", "console"):
            assert language == "sh" or text.startswith("$ "), f"{self.name}: no command in {text}"
            for line in text.replace("\\\n", "").splitlines():
                if language == "sh":
                    found.append(Command(line))
                elif line.startswith("$ "):
                    found.append(Command(line[2:], []))
                else:
                    found[-1].output.append(line)
        return found


def pattern_of(line):
    if line == "...":
        return r"(?:.*\n)*"
    pattern = ""
    # The pieces alternate: fixed text, then what one of VOLATILE matched.
    for at, piece in enumerate(re.split(f"({'|'.join(VOLATILE)})", line)):
        if at % 2 == 0:
            pattern += re.escape(piece).replace(re.escape("..."), ".*")
        else:
            pattern += next(kind for kind in VOLATILE if piece in re.findall(kind, line))
    # doctor adds how many probes it could not try on this host.
    return pattern + (r".*\n" if line.startswith("healthy: ") else r"\n")


def shows(lines, output):
    """Whether the lines of a page are a true picture of the output."""
    return bool(re.fullmatch("".join(map(pattern_of, lines)), output, re.M))


PAGES = [Page(path) for path in sorted([*PROJECT.glob("*.md"), *PROJECT.glob("docs/**/*.md")])]
