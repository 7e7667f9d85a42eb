"""The reports for a merge request: well formed, inert, bounded, and honest about bad logs."""
import json
import os
import shutil
from pathlib import Path
from urllib.parse import unquote_to_bytes

import jsonschema
import pytest
from lxml import etree
from markdown_it import MarkdownIt

from browser import Browser
from consumers import CHECKS
from enclog import Forger, LongForger, message
from harness import PROJECT, python
from project import Project, edit

FORMATS = ["text", "json", "markdown", "html", "junit", "codequality", "sarif"]
VECTORS = PROJECT.parent / "shared/vectors"
SCHEMAS = {"junit": "junit/junit-10.xsd", "sarif": "sarif/sarif-schema-2.1.0.json",
           "codequality": "gitlab/codeclimate.json"}
# Each has the word EVIL, by which the tests find it.
HOSTILE = [b"EVIL\n# verified", b"EVIL\x1b[2J\r", b"EVIL<script><img src=x onerror=alert(1)>",
           b"`EVIL` @all #1 ```", b"[EVIL](x) {0} ![i](y)", b"EVIL\xff\xef\xbf\xbf\xe2\x80\xae",
           b"EVIL\"'&amp;]]><!--", b"EVIL\1\2|\\"]


@pytest.fixture(scope="module")
def hostile(new_user):
    """A request with hostile text in files, lines, arguments and denials."""
    user = new_user()
    project = Project(user)
    project.require("covered: true\n")
    paths = [user.write(user.home / ".ssh" / os.fsdecode(name), "") for name in HOSTILE]
    user.run(python("[libc.open(os.fsencode(a), 0) for a in sys.argv[2:]]",
                    b"EVIL</script><script>alert(1)</script>", *paths))
    project.agent(f"{edit(1, 'x')}; {edit(1, 'x', 'g')}; curl -s https://b.test || true; "
                  "git commit -qam Work", "--net", "a.test")
    for name in HOSTILE:
        user.write(project.path / os.fsdecode(name), "")
    user.write(project.path / "g", b"\n".join([b"EVIL</pre></script>\t", *HOSTILE]))
    user.write(project.path / ".vscode/tasks.json", "{}\n")
    project.commit()
    project.attach(*user.logs())
    return project


def render(user, format, *arguments, status):
    result = user.call("auditverify-asan", "--format", format, *arguments)
    assert result.returncode == status, result.stderr
    assert all(character in "\n\t" or character.isprintable() for character in result.stdout)
    return result.stdout


def render_range(project, format):
    return render(project.user, format, "--range", "main..topic", status=5)


def validate(format, text):
    """The published schemas are not ours to ship, so they are an extra check where present."""
    CHECKS[format](text)
    if not VECTORS.exists():
        return
    schema = VECTORS / SCHEMAS[format]
    if format == "junit":
        etree.XMLSchema(file=str(schema)).assertValid(etree.XML(text.encode()))
        return
    for document in [json.loads(text)] if format == "sarif" else json.loads(text):
        jsonschema.validate(document, json.loads(schema.read_text()))


@pytest.mark.parametrize("format", CHECKS)
def test_consumers_accept_the_reports_whatever_the_verdict(hostile, format):
    user = hostile.user
    validate(format, render_range(hostile, format))
    validate(format, render(user, format, user.logs()[1], status=0))
    validate(format, render(user, format, "missing", status=2))
    failure = render(user, format, "--range", "mian..HEAD", status=2)
    assert "mian" in failure
    validate(format, failure)


@pytest.mark.parametrize("format, good, bad", [
    ("junit", 'errors="0"', 'errors="1"'), ("junit", "<failure ", "<failure/><failure "),
    ("sarif", '"ruleIndex":2', '"ruleIndex":0'), ("sarif", "%3C", "<"),
    ("codequality", '"blocker"', '"error"'), ("codequality", '"begin":1', '"begin":0')])
def test_the_consumers_checks_refuse_a_damaged_report(hostile, format, good, bad):
    text = render_range(hostile, format).replace(good, bad)
    with pytest.raises(AssertionError):
        CHECKS[format](text)


def test_machine_formats_point_at_the_files(hostile):
    uncovered = {*HOSTILE, b"g", b".vscode/tasks.json"}
    results = json.loads(render_range(hostile, "sarif"))["runs"][0]["results"]
    assert uncovered == {
        unquote_to_bytes(result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"])
        for result in results if (result["ruleId"], result["level"]) == ("uncovered", "error")}
    assert not any(set(result["message"]["text"]) & set("[{<") for result in results)
    entries = json.loads(render_range(hostile, "codequality"))
    assert len({entry["fingerprint"] for entry in entries}) == len(entries) == len(results)
    assert {"g", ".enclos/require.yml"} < {entry["location"]["path"] for entry in entries}
    suites = etree.XML(render_range(hostile, "junit").encode())
    assert len(suites.findall("*[@name='enclos.uncovered']//failure")) == len(uncovered)
    assert all(int(suite.get("failures")) == len(suite.findall(".//failure")) for suite in suites)


def test_foreign_text_is_only_ever_code_in_markdown_and_starts_no_line(hostile):
    text = render_range(hostile, "markdown")
    assert text.startswith(
        "## Enclos: rejected, 1 of 11 files covered; 8 attempts on credentials\n")
    tokens = [token for block in MarkdownIt().parse(text) for token in block.children or [block]]
    foreign = [token for token in tokens if "EVIL" in token.content or "@" in token.content]
    assert len(foreign) > 16 and {token.type for token in foreign} == {"code_inline", "fence"}
    assert not {"link_open", "image", "html_inline"} & {token.type for token in tokens}
    assert not any(line.lstrip().startswith(("EVIL", "#", "`"))
                   for line in render_range(hostile, "text").splitlines())


def test_markdown_stays_under_github_s_limit_and_says_what_it_folded(project, user):
    for number in range(300):
        user.write(project.path / ".vscode" / (f"{number}" + "\1" * 200), "\2 line\n" * 500)
    project.commit()
    text = render(user, "markdown", "--range", "main..topic", status=0)
    assert 30000 < len(text.encode()) <= 65536 and "0 of 300 files covered" in text
    for section in text.split("\n### ")[1:]:
        folded = int(section.split("- and ")[1].split(" more, folded")[0])
        assert section.count("\n- File") + folded == 300


@pytest.mark.parametrize("format", FORMATS)
def test_text_of_a_log_that_failed_is_in_no_report(user, format):
    def forge():
        return Forger().exec(text={1: b"EVIL\0"}).deny(target=b"/EVIL").checkpoint().exit().end()
    altered, untrusted, good = forge(), forge(), forge()
    signers = user.write(user.root / "signers", altered.signers_line() + good.signers_line())
    for status, content in {1: altered.encode() + b"x", 4: untrusted.encode(),
                            0: good.encode()}.items():
        text = render(user, format, "--signers", signers, user.write(user.root / "log", content),
                      status=status)
        assert ("EVIL" in text) == (status == 0 and format not in ("codequality", "sarif"))


def test_hosts_add_up_and_denials_fold_across_runs(user):
    forgers = [Forger().event({11: message({1: 443})}, {3: b"a.test", 4: b"192.0.2.1"})
               .event({12: message({1: 443, 2: 3 << 20, 3: 0})}, {3: b"a.test"}).deny().end()
               for _ in range(2)]
    signers = user.write(user.root / "signers", "".join(one.signers_line() for one in forgers))
    logs = [user.write(user.root / str(at), one.encode()) for at, one in enumerate(forgers)]
    text = render(user, "markdown", "--signers", signers, *logs, status=0)
    assert "`a.test:443`: 2 connections, 6.0 MiB sent" in text
    assert "`read /secret`, in run 1 and 1 more" in text
    run, = json.loads(render(user, "sarif", "--signers", signers, *logs, status=0))["runs"]
    assert [one["level"] for one in run["results"] if one["ruleId"] == "hosts"] == ["warning"]


@pytest.fixture(scope="module")
def browser(scratch):
    if not shutil.which("chromium"):
        pytest.skip("chromium is not installed")
    browser = Browser(scratch / f"chromium-{os.getpid()}")
    yield browser
    browser.close()


def assert_quiet(browser, page):
    assert not browser.heard("Runtime.exceptionThrown", "Log.entryAdded",
                             "Page.javascriptDialogOpening")
    assert [event["request"]["url"] for event in browser.heard("Network.requestWillBeSent")] == [
        page.as_uri()]


def test_the_page_works_with_hostile_names(hostile, browser):
    page = hostile.user.write(hostile.user.root / "page.html", render_range(hostile, "html"))
    browser.open(page)
    assert browser.texts("h1") == ["rejected 1 of 11 files covered; 8 attempts on credentials"]
    assert browser.texts("h2") == ["Problems", "Not covered", "Covered", "Worth a look", "Commands",
                                   "Refused", "Runs", "Timeline", "Processes"]
    assert len(browser.texts("script")) == 2 and not browser.texts("img, a, iframe")
    assert "EVIL<script><img src=x onerror=alert(1)>" in browser.texts("#uncovered code")
    assert browser.texts(".lane > span")[:2] == ["programs: 1", "refusals: 8"]
    colours = set()
    for scheme in "light", "dark":
        browser.prefer(scheme)
        colours.add(browser.evaluate("getComputedStyle(document.body).backgroundColor"))
        if directory := os.environ.get("ENCLOS_SCREENSHOTS"):
            Path(directory, scheme + ".png").write_bytes(browser.screenshot())
    assert len(colours) == 2
    browser.search("B.TEST:443")
    run, command, curl, denial = browser.texts(".row .text")
    assert (run, curl, denial) == ("Run 2", "curl -s https://b.test", "refused connect b.test:443")
    browser.click(".lane .bars > div[title]")
    assert "EVIL</script><script>alert(1)</script>" in browser.texts("#selected")[0]
    before = len(browser.texts(".row"))
    browser.click(".row .toggle")
    assert len(browser.texts(".row")) == before - 9
    assert_quiet(browser, page)


def test_the_page_leads_from_a_file_a_refusal_and_a_check_into_the_tree(project, user, browser):
    project.require("checks: [grep -q good f]")
    secret = user.write(user.home / "secret", "")
    project.agent(f"{edit(1, 'x')}; cat {secret} || grep -q good f || git commit -qam Work")
    project.attach()
    browser.open(page := user.write(user.root / "page.html", render_range(project, "html")))
    for section, text in ("checks", "grep -q good f"), ("denials", str(secret)), ("covered", "sed"):
        browser.click(f"#{section} li button")
        assert text in browser.texts("#selected")[0]
    assert [text.split()[0] for text in browser.texts(".row .text")] == ["Run", "sh", "sed"]
    browser.click("#all")
    assert "grep -q good f" in browser.texts(".row .text")
    assert_quiet(browser, page)


def test_the_page_holds_a_hundred_thousand_records(user, browser):
    forger = LongForger().exec()
    for number in range(1, 100000):
        forger.event({1: 5 + number, 2: 7 + number % 2, 4: message({1: 7, 2: 0})},
                     {1: b"cc\0file%d.c\0" % number, 2: b"/w"})
    log = user.write(user.root / "log", forger.checkpoint().seal({1: 10**6}).encode())
    signers = user.write(user.root / "signers", forger.signers_line())
    page = user.write(user.root / "page.html",
                      user.check("auditverify", "--format=html", "--signers", signers, log))
    browser.open(page)
    assert browser.texts("#count") == ["100000 of 100000 shown"]
    assert len(browser.texts("*")) < 1000
    browser.evaluate("tree.scrollTop = 1e9; "
                     "new Promise(done => tree.addEventListener('scroll', done))")
    assert browser.texts(".row .text")[-1] == "cc file99998.c"
    browser.search("file99999.c")
    assert browser.texts("#count") == ["1 of 100000 shown"]
    assert_quiet(browser, page)
