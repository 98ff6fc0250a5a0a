"""Simulated users, who search with Zipf repeats and click by the judgments, with noise."""

import numpy as np

SEARCHES = 5000
STRAY, KEEN = 0.06, 0.7  # the chance of a click on a hit that is seen: irrelevant, and perfect
LOOKS = 0.6  # deviation in log-odds: a hit may look better or worse than it is
MOOD = 0.4  # the same for a whole query, since some needs call for fewer clicks
IDLE = 0.15  # of searches, whose page nobody reads


def position_based(appeal, grades, draw):
    """Each hit is seen with a chance of one over its rank, whatever happens to the others."""
    return draw.random(len(appeal)) < appeal / np.arange(1, len(appeal) + 1)


def cascade(appeal, grades, draw):
    """The user reads downwards, and leaves when a click satisfies or when patience runs out."""
    clicked = draw.random(len(appeal)) < appeal
    satisfied = clicked & (draw.random(len(appeal)) < 0.3 + 0.6 * grades)
    leaves = satisfied | (draw.random(len(appeal)) < 0.15)
    return clicked & (leaves.cumsum() - leaves == 0)


CLICK_MODELS = {"position-based": position_based, "cascade": cascade}


def traffic(pages, click_model, draw, searches=SEARCHES):
    """For each search, its page and the places of the hits that were clicked, from 0."""
    popularity = 1 / draw.permutation(np.arange(1, len(pages) + 1))
    appeals = [_appeal(np.array(page.grades), draw) for page in pages]
    for at in draw.choice(len(pages), searches, p=popularity / popularity.sum()):
        clicked = click_model(appeals[at], np.array(pages[at].grades), draw)
        yield pages[at], np.flatnonzero(clicked & (draw.random() >= IDLE)).tolist()


def _appeal(grades, draw):
    chance = STRAY + (KEEN - STRAY) * grades
    odds = chance / (1 - chance) * np.exp(draw.normal(draw.normal(0, MOOD), LOOKS, len(grades)))
    return odds / (1 + odds)
