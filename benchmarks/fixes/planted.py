"""How often `diagnose` names the cause that was planted in a log, and how long it takes."""

import json
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from opensearchpy import OpenSearch

import qpp_search
from benchmarks.accuracy.data import parser
from benchmarks.fixes.collection import Setting, Task
from benchmarks.fixes.typos import mistyped
from qpp_search._scoring.content_words import FUNCTION_WORDS
from qpp_search.inputs._collection import temporary_index

CAUSES = ("typo", "synonym", "filter", "ranking", "missing_content")
DESIGN = ("esci-mini", "msrd-movies", "stackfaq", "scifact")
REPORTED = ("crowdflower", "nfcorpus", "semeval-cqa", "covidqa-long")
FOREIGN = ("recipe-mpr", "cranfield", "cosqa", "dbpedia-names")  # their queries have no answer
EACH = 40  # queries for each cause
DECOYS = 10
_MAPPINGS = {
    "properties": {
        "text": {"type": "text", "analyzer": "english"},
        **{"shelf": {"type": "keyword"}, "promoted_for": {"type": "keyword"}},
    }
}


def app_query(text, shelf=None):
    """It lifts promoted documents over all others."""
    promotion = {"filter": {"term": {"promoted_for": text}}, "weight": 100}
    query = {"function_score": {"query": {"match": {"text": text}}, "functions": [promotion]}}
    return {
        "query": {"bool": {"must": query, "filter": [{"term": {"shelf": shelf}}] * bool(shelf)}}
    }


def content(text):
    return [word for word in re.findall(r"\b[a-z]{3,}\b", text) if word not in FUNCTION_WORDS]


class Plan:
    """Each cause is planted in queries that went well before."""

    def __init__(self, task, sound, foreign):
        draw, self.causes, self.meant, self.decoys = task.draw, {}, {}, []
        each = min(EACH, len(sound) // 4)
        typos, synonyms, filtered, buried = (sound[n * each : (n + 1) * each] for n in range(4))
        starts = {word[:4] for word in task.frequency}  # so that no stem of it is known either
        unknown = sorted({w for text in foreign for w in content(text) if w[:4] not in starts})
        unknown = [word for word in unknown if len(word) > 4]
        self.causes |= dict.fromkeys(draw.sample(foreign, each), "missing_content")
        self.causes |= {mistyped(text, draw, task.common): "typo" for text in typos}
        self.causes |= dict.fromkeys(filtered, "filter") | dict.fromkeys(buried, "ranking")
        for text in synonyms:
            old, new = draw.choice(content(text)), unknown.pop(draw.randrange(len(unknown)))
            self.causes[re.sub(rf"\b{old}\b", new, text)], self.meant[new] = "synonym", old
        for text in buried:
            word = max(content(text), key=task.frequency.__getitem__)
            for other in draw.sample([*task.texts.values()], DECOYS):
                self.decoys.append({"text": f"{other[:300]} {word}", "promoted_for": text})


def indexed(client, task, decoys=()):
    documents = [*({"text": text} for text in task.texts.values()), *decoys]
    numbered = ({"_id": str(n), "shelf": "main", **each} for n, each in enumerate(documents))
    return temporary_index(client, numbered, mappings=_MAPPINGS)


def sound_queries(client, task):
    texts = sorted({text.lower() for text in task.queries.values()})
    texts = [text for text in texts if len(content(text)) > 1 and re.search(r"\b[a-z]{4}", text)]
    task.draw.shuffle(texts)
    records = []
    with (
        indexed(client, task) as index,
        qpp_search.wrap(client, deadline=None, on_prediction=records.append) as wrapped,
    ):
        for text in texts:
            wrapped.search(index=index, body=app_query(text))
    return [
        r["user_query"] for r in records if r["qpp"]["hard"] is False and not r["missing_terms"]
    ]


def diagnosed(client, url, index, searches, folder):
    """The log of these searches, diagnosed by the command. Gives the findings and the seconds."""
    log, template = folder / f"{index}.jsonl", folder / "search.json"
    template.write_text(json.dumps(app_query("{{query}}")))
    with qpp_search.wrap(client, deadline=None, log=log) as wrapped:
        for text, shelf in searches:
            wrapped.search(index=index, body=app_query(text, shelf))
    command = [sys.executable, "-m", "qpp_search", "diagnose", log, "--url", url, "--index", index]
    command += ["--template", template, "--json", "-o", folder / "report.html"]
    started = time.perf_counter()
    printed = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
    return json.loads(printed)["diagnosis"]["queries"], time.perf_counter() - started


def accuracy(client, url, task, foreign, folder):
    sound = sound_queries(client, task)
    plan = Plan(task, sound, foreign)
    searches = [
        (text, "empty" * (cause == "filter")) for text, cause in plan.causes.items() if text
    ]
    with indexed(client, task, plan.decoys) as index:
        findings, _ = diagnosed(client, url, index, searches, folder)
    named = {each["text"]: each["cause"] for each in findings}
    pairs = Counter((plan.causes[text], named.get(text, "none")) for text, _ in searches)
    guessed = [each for each in findings if each["synonym"]]
    guesses = [each["synonym"] == plan.meant.get(each["word"]) for each in guessed]
    return pairs, guesses, [(plan.causes[e["text"]], e) for e in findings]


def show(name, pairs, guesses):
    def share(causes):
        right = sum(pairs[cause, cause] for cause in causes)
        return f"{right / sum(n for (cause, _), n in pairs.items() if cause in causes):.0%}"

    cells = [name, str(pairs.total()), share(CAUSES), *(share([cause]) for cause in CAUSES)]
    print(f"| {' | '.join(cells)} | {sum(guesses)} of {len(guesses)} |", flush=True)


def speed(client, url, task, foreign, folder):
    """Every query is mistyped or foreign, so that all of them are tried."""
    texts = dict.fromkeys(foreign[:300])
    while len(texts) < 1000:
        text = task.draw.choice([*task.queries.values()])
        texts[mistyped(text, task.draw, task.common) or foreign[0]] = None
    with indexed(client, task) as index:
        findings, seconds = diagnosed(client, url, index, [(text, "") for text in texts], folder)
    print(f"{task.setting}: {seconds:.0f} s for 1,000 queries, {len(findings):,} findings")


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--design", action="store_true", help="use the collections of the design")
    arguments = options.parse_args()
    others = (Task(arguments.data, Setting(name), 200).queries.values() for name in FOREIGN)
    alien = sorted({" ".join(text.lower().split()) for each in others for text in each})
    tasks = [
        Task(arguments.data, Setting(n), 600) for n in (DESIGN if arguments.design else REPORTED)
    ]
    with OpenSearch(arguments.url, timeout=120) as engine, tempfile.TemporaryDirectory() as tmp:
        print(f"| Collection | Planted | Right | {' | '.join(CAUSES)} | Guesses right |")
        total, all_guesses = Counter(), []
        for each_task in tasks:
            found, guessed, _ = accuracy(engine, arguments.url, each_task, alien, Path(tmp))
            show(each_task.setting.collection, found, guessed)
            total, all_guesses = total + found, all_guesses + guessed
        show("All", total, all_guesses)
        for each_task in tasks[:2]:
            speed(engine, arguments.url, each_task, alien, Path(tmp))
