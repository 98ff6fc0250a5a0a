"""A made-up log and diagnosis, for tests of the page."""

from qpp_search.logs._reading import read_files
from qpp_search.reporting._diagnosis import CauseTotal, Diagnosis, Finding, ShownHit
from qpp_search.reporting._summary import summarize
from tests.support.log_records import START, empty_page, record, write_log

MARKUP_TITLE = "</script><img src=x onerror=\"document.title = 'ran'\">"
BEFORE = [ShownHit(f"old-{rank}", f"Standard sizes of paper, part {rank}") for rank in range(10)]
AFTER = [
    ShownHit("odd", MARKUP_TITLE),
    *(ShownHit(f"new-{n}", f"Wing flutter {n} \ud800") for n in range(8)),
]
AFTER.append(BEFORE[0])
RARE = 600


def diagnosed_summary(folder, from_log=True):
    log = [record("wing fluter", 0.9, hour=n, missing_terms=["fluter"]) for n in range(30)]
    log += [record("aerofoil", 0.2, missing_terms=["aerofoil"])] * 40
    log += [empty_page("rivets", filters=["brand"])] * 3
    log += [record("mended", 0.9 if n < 5 else 0.1, hour=n) for n in range(40)]
    log += [record("fine now", 0.99)] * 50 + [record("mail [email]", 0.9)]
    log += [record(f"rare {n}", 0.85) for n in range(RARE)]
    summary = summarize(read_files([write_log(folder / "log.jsonl", log)]), hardest=1_000)
    typo = {"after": AFTER, "fix": "wing flutter", "fix_difficulty": 0.1}
    synonym = {"after": AFTER, "word": "aerofoil", "synonym": "airfoil"}
    findings = [
        Finding("aerofoil", "synonym", "Add a synonym.", 40, 0.2, BEFORE, **synonym),
        Finding("wing fluter", "typo", "Offer “wing flutter”.", 30, 0.9, BEFORE, **typo),
        Finding("rivets", "filter", "Lift the filter.", 3, 0.1, [], filters=["brand"]),
        *(Finding(f"rare {n}", "missing_content", "Write it.", 1, 0.9, []) for n in range(RARE)),
        Finding("fine now", "none", "It goes well now.", 0, 0.1, BEFORE),
    ]
    causes = [
        ("missing_content", RARE, RARE),
        ("synonym", 40, 1),
        ("typo", 30, 1),
        ("filter", 3, 1),
    ]
    totals = [CauseTotal(*each) for each in causes]
    summary.diagnosis = Diagnosis("docs", START, from_log, totals, findings, masked=1, unscored=2)
    return summary
