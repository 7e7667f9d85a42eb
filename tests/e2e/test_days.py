"""Coverage on random days. ENCLOS_DAYS=FIRST-LAST tries others; -s prints the figures."""
import os

from days import count_days

FIRST, LAST = map(int, os.environ.get("ENCLOS_DAYS", "1-8").split("-"))


def test_no_person_s_line_is_covered_and_the_runs_own_files_are(new_user):
    def tell(what, story):
        print(what, *(story if FIRST == LAST else []), sep="\n    ")

    counts = count_days(new_user, range(FIRST, LAST + 1), tell)
    hand, own = (counts[kind, True] + counts[kind, False] for kind in ("person", "runs"))
    print(f"covered: {counts['person', True]} of {hand} files with a person's line, "
          f"{counts['runs', True]} of {own} that only runs wrote")
    assert hand and counts["person", True] == 0
    assert own and counts["runs", True] >= 0.98 * own
