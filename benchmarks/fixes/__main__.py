"""What taking the first fix gains, beside the engine's own remedies for a typo."""

from statistics import fmean

from opensearchpy import OpenSearch

import qpp_search
from benchmarks.accuracy.data import parser
from benchmarks.fixes.collection import DESIGN, REPORTED, Task
from benchmarks.fixes.typos import SHARE, mistyped
from qpp_search._evaluation.metrics import metric_values

QUERIES = 400


def match(text, **options):
    return {"query": {"match": {"text": {"query": text, **options}}}}


class Policies:
    """Each gives the search that it would serve for a text."""

    def __init__(self, client, wrapped, index):
        self.client, self.wrapped, self.index = client, wrapped, index

    def hits(self, body):
        found = self.client.search(index=self.index, body=body | {"_source": False})
        return [hit["_id"] for hit in found["hits"]["hits"]]

    def first_fix(self, text):
        fixes = self.wrapped.search(index=self.index, body=match(text))["qpp"]["fixes"]
        return match(fixes[0]["text"] if fixes else text)

    def suggested(self, text, mode):
        generator = {"field": "text.trigram", "suggest_mode": mode}
        phrase = {"field": "text.trigram", "gram_size": 3, "direct_generator": [generator]}
        body = {"size": 0, "suggest": {"it": {"text": text, "phrase": phrase}}}
        options = self.client.search(index=self.index, body=body)["suggest"]["it"][0]["options"]
        return match(options[0]["text"] if options else text)

    def all(self):
        def fuzzy(text):
            return match(text, fuzziness="AUTO")

        return {
            "as typed": match,
            "fix": self.first_fix,
            "always": lambda text: self.suggested(text, "always"),
            "missing": lambda text: self.suggested(text, "missing"),
            "fuzzy": fuzzy,
            "fallback": lambda text: (fuzzy if len(self.hits(match(text))) < 10 else match)(text),
        }


def row(client, task):
    """Each query is searched both clean and mistyped, and the two are weighed as in the traffic."""
    clean = task.queries
    spoilt = {key: mistyped(text, task.draw, task.common) or text for key, text in clean.items()}
    with (
        task.indexed(client) as index,
        qpp_search.wrap(client, fixes=True, deadline=None) as wrapped,
    ):
        policies = Policies(client, wrapped, index)

        def values(policy, texts):
            rankings = {key: policies.hits(policy(text)) for key, text in texts.items()}
            return metric_values("nDCG@10", rankings, task.judgments)

        found = {
            name: (values(policy, clean), values(policy, spoilt))
            for name, policy in policies.all().items()
        }
    means = {
        name: (1 - SHARE) * fmean(right.values()) + SHARE * fmean(wrong.values())
        for name, (right, wrong) in found.items()
    }
    gain = {name: mean - means["as typed"] for name, mean in means.items()}
    before = found["as typed"][0]
    changes = [found["fix"][0][key] - before[key] for key in clean]
    return (
        fmean(before.values()) - means["as typed"],
        gain["fix"],
        max(gain["always"], gain["missing"]),
        gain["fuzzy"],
        gain["fallback"],
        fmean(change > 0 for change in changes),
        fmean(change < 0 for change in changes),
    )


def show(name, cost, fix, suggestion, fuzzy, fallback, better, worse):
    gains = " | ".join(f"{gain:+.4f}" for gain in (suggestion, fuzzy, fallback))
    shares = f"{better:.1%} | {worse:.1%}"
    print(
        f"| {name} | {cost:.4f} | {fix:+.4f} ({fix / cost:.0%}) | {gains} | {shares} |", flush=True
    )


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--design", action="store_true", help="use the collections of the design")
    arguments = options.parse_args()
    print("| Collection | Cost | First fix | Suggestion | Fuzziness | Fallback | Better | Worse |")
    rows = []
    with OpenSearch(arguments.url, timeout=120) as engine:
        for setting in DESIGN if arguments.design else REPORTED:
            rows.append(row(engine, Task(arguments.data, setting, QUERIES)))
            show(setting, *rows[-1])
    show("Mean", *map(fmean, zip(*rows, strict=True)))
