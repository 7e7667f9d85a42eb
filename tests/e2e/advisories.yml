# Made up, for auditverify-advised.
- {id: TEST-1, summary: a flaw <b>, affects: [all_execs], introduced: 0.0.5, fixed: 0.0.10}
- {id: TEST-2, summary: not yet fixed, affects: [isolation, listed_hosts], introduced: "90"}
- {id: TEST-3, summary: on old kernels, affects: [hashed_code], fixed: 0.0.2, below_abi: 4}
