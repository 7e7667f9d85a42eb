"""tally.py PASSED FAILED RUNNER_STATUS REPORT...: adds JUnit reports to the linters' counts."""
import sys
from collections import defaultdict
from xml.etree import ElementTree


def main(passed, failed, runner_status, reports):
    skips = defaultdict(list)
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
                reason = case.find("skipped").get("message", "no reason given")
                skips[reason].append(case.get("classname").rpartition(".")[2])
            else:
                passed += 1
    for reason, modules in skips.items():
        print(f"NOT CHECKED, {reason}: {len(modules)} in {', '.join(sorted(set(modules)))}")
    skipped = sum(map(len, skips.values()))
    failed = max(failed, runner_status)
    print(f"{passed} passed, {failed} failed" + (f", {skipped} skipped" if skipped else ""))
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:4]), sys.argv[4:]))
