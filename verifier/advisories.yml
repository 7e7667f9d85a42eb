# Known flaws that weaken what a verified log proves. auditverify has this list built in, and
# warns about each log that one applies to. SECURITY.md says when an entry is due.
#
#   id           ENCLOS-YEAR-NUMBER, or the CVE of a flaw in the kernel
#   summary      what a run could have done, and what to do; it completes "ID: ..."
#   affects      the guarantees in doubt, by their names in docs/security/threat-model.md
#   introduced   the first affected version of Enclos; without it, the first ever
#   fixed        the first version with the fix; without it, all later ones are affected
#   erratum      only kernels that do not report this Landlock erratum as fixed
#   below_abi    only runs with a Landlock ABI below this one
#
# An entry applies if all its conditions hold. Entries are never removed.
#
# Kernel flaws that a run cannot reach are not listed. The seccomp filter refuses TCP Fast Open and
# keyctl (CVE-2024-42318) on every kernel, and errata 1 and 2 only made Landlock refuse too much.

- id: CVE-2025-68736
  summary: >-
    the kernel reported no fix for Landlock erratum 3, so a directory that was moved out of a bind
    mount during the run could have gained rights; update the kernel
  affects: [isolation, all_denials]
  erratum: 3

- id: ENCLOS-2026-1
  summary: >-
    the run's changes were inferred from snapshots, so a file that a person edited while the run was
    open, or hand-made work that the run moved, rebased, picked or unstashed, can show as covered;
    read covered files too, and make new runs with 0.2.0 or later
  affects: [coverage]
  fixed: 0.2.0

- id: ENCLOS-2026-2
  summary: >-
    the run could have changed, with no record, an untracked hook that hook.*.command or a
    core.hooksPath with ":(optional)" or "~user/" names, a file deep in a directory of hooks, or an
    ignored file that agents and editors act on; the author should look at those
  affects: [isolation]
  fixed: 0.2.0

- id: ENCLOS-2026-3
  summary: >-
    "enclos attach" could have run, outside the sandbox and with the key in reach, a script that git's
    settings name and that the run had changed; an author with such a setting should get a new key
  affects: [isolation]
  fixed: 0.2.0

- id: ENCLOS-2026-4
  summary: >-
    the verifier of that version let a grant of a forbidden path pass "forbid", and any file in
    .enclos/logs/content/ pass "covered"; check requests that it accepted again with this one
  affects: [coverage]
  fixed: 0.2.0

- id: ENCLOS-2026-5
  summary: >-
    that only listed hosts were reached was claimed even if the author gave the run a network
    connection as a standard stream; ask how the run was started
  affects: [listed_hosts]
  fixed: 0.2.0
