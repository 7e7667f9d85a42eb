"""tally.py PASSED FAILED RUNNER_STATUS REPORT...: adds JUnit reports to the linters' counts."""
import sys
from xml.etree import ElementTree


def main(passed, failed, runner_status, reports):
    skipped = 0
    for report in reports:
        try:
            cases = list(ElementTree.parse(report).iter("testcase"))
        except (OSError, ElementTree.ParseError) as error:
            print(f"{report}: {error}")
            cases = []
        failed += not cases
        for case in cases:
            outcomes = {child.tag for child in case}
            if outcomes & {"failure", "error"}:
                failed += 1
            elif "skipped" in outcomes:
                print("skipped:", case.get("classname"), case.get("name"))
                skipped += 1
            else:
                passed += 1
    failed = max(failed, runner_status)
    print(f"{passed} passed, {failed} failed" + (f", {skipped} skipped" if skipped else ""))
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:4]), sys.argv[4:]))
