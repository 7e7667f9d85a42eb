"""The rules by which GitLab, Jenkins and GitHub accept a report, or drop it or parts of it."""
import json
import re

from lxml import etree

# RFC 3986: a relative reference or a file URI, with all other bytes percent-encoded.
URI = re.compile(r"(file:///|(?!/))([A-Za-z0-9/._~-]|%[0-9A-F]{2})+")


def is_text(value):
    return isinstance(value, str) and value != ""


def is_line_number(value):
    return type(value) is int and value >= 1


def check_junit(text):
    suites = etree.XML(text.encode())
    assert suites.tag == "testsuites" and len(suites)
    for suite in suites:
        assert suite.tag == "testsuite" and suite.get("name")
        assert {child.tag for child in suite} <= {"testcase", "system-out"}
        for count, path in dict(tests="testcase", failures="testcase/failure",
                                errors="testcase/error", skipped="testcase/skipped").items():
            assert suite.get(count) == str(len(suite.findall(path)))
        for case in suite.findall("testcase"):
            assert set(case.attrib) == {"classname", "name"} and all(case.values())
            assert [child.tag for child in case] in ([], ["failure"], ["skipped"])
            assert all(child.get("message") and not len(child) for child in case)


def check_sarif_result(result, rules):
    assert set(result) == {"ruleId", "ruleIndex", "level", "message", "locations"}
    assert rules[result["ruleIndex"]]["id"] == result["ruleId"]
    assert result["level"] in ("none", "note", "warning", "error")
    # Braces would be placeholders, and square brackets links.
    assert is_text(result["message"]["text"]) and not set(result["message"]["text"]) & set("{}[]")
    assert 1 <= len(result["locations"]) <= 1000
    for location in result["locations"]:
        assert URI.fullmatch(location["physicalLocation"]["artifactLocation"]["uri"])
        assert is_line_number(location["physicalLocation"]["region"]["startLine"])


def check_sarif(text):
    log = json.loads(text)
    assert set(log) == {"$schema", "version", "runs"} and log["version"] == "2.1.0"
    run, = log["runs"]
    assert set(run) == {"tool", "properties", "results"} and len(run["results"]) <= 25000
    driver = run["tool"]["driver"]
    assert is_text(driver["name"]) and is_text(driver["version"])
    assert len({rule["id"] for rule in driver["rules"]}) == len(driver["rules"])
    assert all(is_text(rule["id"]) and is_text(rule["shortDescription"]["text"])
               for rule in driver["rules"])
    for result in run["results"]:
        check_sarif_result(result, driver["rules"])


def check_codequality(text):
    entries = json.loads(text)
    assert isinstance(entries, list)
    assert len({entry["fingerprint"] for entry in entries}) == len(entries)
    for entry in entries:
        assert all(is_text(entry[key]) for key in ("description", "check_name", "fingerprint"))
        assert entry["severity"] in ("info", "minor", "major", "critical", "blocker")
        assert is_text(entry["location"]["path"])
        assert is_line_number(entry["location"]["lines"]["begin"])


CHECKS = {"junit": check_junit, "sarif": check_sarif, "codequality": check_codequality}
