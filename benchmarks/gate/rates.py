"""The tables of the gate's benchmark, in Markdown."""

from statistics import fmean

HARMFUL = -0.05
NEUTRAL = 0.02


def print_rates(rows):
    def among(group, low=-1.0, high=float("inf"), kinds=None):
        return [
            row
            for row in rows
            if row["group"] == group
            and low <= row["effect"] <= high
            and (row["kind"] in kinds if kinds else row["kind"] != "semantic")
        ]

    harmful = among("from plain", high=HARMFUL)
    neutral = [r for r in among("from plain", -NEUTRAL, NEUTRAL) if r["kind"] != "no effect"]
    sections = {
        "Change": {
            "Harmful": harmful,
            "None in effect": among("from plain", kinds=["no effect"]),
            "Moves nDCG@10 by under 2%": neutral,
            "A harmful change undone": among("undone"),
            "A gain from hybrid or dense search": among("from plain", NEUTRAL, kinds=["semantic"]),
            "Between mild configurations, harmful": among("mild", high=HARMFUL),
            "Between mild configurations, neutral": among("mild", -NEUTRAL, NEUTRAL),
        },
        "Other change": {
            "Harmful, to a storefront's search": [
                r for r in harmful if r["before"] == "storefront"
            ],
            "Neutral, to a storefront's search": [
                r for r in neutral if r["before"] == "storefront"
            ],
            "Harmful, `title^10`": [r for r in harmful if r["after"].endswith("title^10")],
            "A loss from hybrid or dense search": among("from plain", -1, HARMFUL, ["semantic"]),
            "Under 2%, with those of no effect": among("from plain", -NEUTRAL, NEUTRAL),
            "A lexical gain": among("from plain", NEUTRAL),
        },
        "Fall in nDCG@10": {
            "5 to 10%": among("from plain", -0.1, HARMFUL),
            "10 to 20%": among("from plain", -0.2, -0.1),
            "Over 20%": among("from plain", high=-0.2),
        },
        "Harmful, by kind": _split(harmful, "kind"),
        "Harmful, by collection": _split(harmful, "task"),
        "Neutral, by kind": _split(neutral, "kind"),
    }
    for title, groups in sections.items():
        print(f"\n| {title} | Cases | `worse` | At least `changed` |\n|---|---|---|---|")
        for name, group in groups.items():
            worse = sum(row["verdict"] == "worse" for row in group)
            moved = sum(row["verdict"] != "unchanged" for row in group)
            shares = [f"{n} ({n / max(len(group), 1):.1%})" for n in (worse, moved)]
            print(f"| {name} | {len(group)} | {shares[0]} | {shares[1]} |")

    print("\n| Queries | Harmful | Neutral | None in effect | Undone |\n|---|---|---|---|---|")
    groups = harmful, neutral, sections["Change"]["None in effect"], among("undone")
    for size in harmful[0]["fewer"]:
        rates = [fmean(r["fewer"][size] for r in group if size in r["fewer"]) for group in groups]
        print(f"| {size} | " + " | ".join(f"{rate:.1%}" for rate in rates) + " |")

    shares = list(harmful[0]["judged"])
    print(f"\n| `worse`, by queries judged | Cases | None | {' | '.join(shares)} |")
    print("|---" * (3 + len(shares)) + "|")
    for name, group in (sections["Change"] | sections["Other change"]).items():
        if group:
            rates = [fmean(row["verdict"] == "worse" for row in group)]
            rates += [fmean(row["judged"][share] for row in group) for share in shares]
            print(f"| {name} | {len(group)} | " + " | ".join(f"{r:.1%}" for r in rates) + " |")


def _split(rows, key):
    return {value: [row for row in rows if row[key] == value] for value in (r[key] for r in rows)}
