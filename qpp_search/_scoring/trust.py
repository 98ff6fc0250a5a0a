"""Whether a verdict can be trusted. One that cannot is withheld.

The models that read fewer inputs call many good searches hard, so they serve a live search only
under a profile that was made with the same inputs missing. That of the held words is the exception.
"""

from qpp_search._dsl.reasons import Unavailable
from qpp_search._model.profile import Profile
from qpp_search._model.views import views_of
from qpp_search.predictors._evidence import Evidence

# A search that is never repeated may be judged by its page alone, from which only these take.
_OF_THE_PAGE = {"incomplete_results", "fell_behind", "unrepeatable"}


def lacks_of(evidence: Evidence, problems: list[Unavailable]) -> list[Unavailable]:
    """The problems that took something from the verdict's inputs. No hits needs no other input."""
    if not len(evidence.scores):
        return []
    if not evidence.repeatable:
        return [problem for problem in problems if problem.code in _OF_THE_PAGE]
    lacks = [problem for problem in problems if problem.code != "no_embeddings"]
    if {"full", "held"}.intersection(views_of(evidence)):
        # So the window holds 100 scores, if not a predictor's 1,000.
        return [problem for problem in lacks if problem.code != "result_window"]
    return lacks or [Unavailable("no_terms")]


def is_whole(problems: list[Unavailable]) -> bool:
    """Whether all the words and scores came."""
    return all(problem.code == "no_embeddings" for problem in problems)


def is_trusted(evidence: Evidence, lacks: list[Unavailable], profile: Profile) -> bool:
    """Whether a search with these lacks has all the inputs that the profile's own searches had."""
    if evidence.held and "held" in profile.models and "held" in views_of(evidence):
        return all(lack.code == "no_term_vectors" for lack in lacks)
    same_causes = all(lack.code in profile.made_without for lack in lacks)
    return not lacks or (same_causes and profile.made_with in views_of(evidence))
