"""Recognise the answers of an English rating scale, and put them in order."""

import re

from colsift.preprocessing.levels import normalise_level

#: The minimum number of ordered answers. Two are encoded the same as a category.
_MIN_ANSWER_COUNT = 3
#: The maximum fraction of cells with other text, such as typing errors. They become missing.
_MAX_OTHER_FRACTION = 0.02

#: Scales that are listed in full, in ascending order. "|" separates synonyms.
_FIXED_SCALES = (
    "never|none of the time, almost never|hardly ever, very rarely, rarely|seldom|a little of the "
    "time, occasionally|once in a while, sometimes|some of the time, about half the time|half the "
    "time, regularly, often|frequently, usually|most of the time, very often|very frequently, "
    "almost always|nearly always, always|all the time|all of the time",
    "never, rarely|seldom|less often, yearly|annually|once a year, a few times a year|several "
    "times a year, quarterly, less than monthly|less than once a month, monthly|once a month, a "
    "few times a month|several times a month, weekly|once a week, a few times a week|several times "
    "a week, almost daily|most days, daily|every day|once a day, several times a day",
    "not at all, several days, more than half the days, nearly every day",
    "none|not at all, very little, a little|a little bit|slightly, some|somewhat, a moderate "
    "amount|moderately, quite a bit|much, a lot|very|very much, a great deal|extremely|completely",
    "none|absent, minimal, mild|slight, moderate, severe, very severe|extreme",
    "none|never, very low, low, medium|moderate|med|mid|middle|normal, high, very high",
    "definitely not|definitely no, probably not|probably no, possibly|maybe|might or might not, "
    "probably|probably yes, definitely|definitely yes",
)
_FIXED_RANKS: list[dict[str, float]] = [
    {
        answer: rank
        for rank, synonyms in enumerate(scale.split(", "))
        for answer in synonyms.split("|")
    }
    for scale in _FIXED_SCALES
]

# Other scales are composed as "[modifier] [negation]adjective", around one adjective.
_MODIFIER_STRENGTHS = {
    "not at all": -4.0,
    **dict.fromkeys(["not very", "not so", "not too"], -1.0),
    **dict.fromkeys(["slightly", "a little", "a bit", "mildly"], 0.5),
    **dict.fromkeys(["somewhat", "tend to", "partly", "partially", "rather"], 1.0),
    **dict.fromkeys(["moderately", "fairly", "mostly", "quite"], 1.5),
    **dict.fromkeys(["very", "strongly", "highly", "much", "really"], 3.0),
    **dict.fromkeys(["extremely", "completely", "totally", "fully", "definitely"], 4.0),
}
_UNMODIFIED_STRENGTH = 2.0
_MODIFIERS = "|".join(_MODIFIER_STRENGTHS)
_COMPOSED_ANSWER = re.compile(
    rf"(?:(?P<before>{_MODIFIERS}) )?(?P<adjective>.+?)(?: (?P<after>{_MODIFIERS}))?"
)
_NEGATION = re.compile(r"(?:not |dis|un|in|im|ir)(.+)")
#: Adjectives that are a multiple of another: negative for an antonym.
_RELATED_ADJECTIVES = {
    **dict.fromkeys(["poor", "bad"], ("good", -1)),
    **dict.fromkeys(["terrible", "awful"], ("good", -3)),
    "excellent": ("good", 3),
    "outstanding": ("good", 4),
    **dict.fromkeys(["difficult", "hard"], ("easy", -1)),
    "worse": ("better", -1),
    "low": ("high", -1),
    "small": ("large", -1),
    "negative": ("positive", -1),
    "oppose": ("support", -1),
    "false": ("true", -1),
}
_MIDPOINT = re.compile(
    r"neutral|neither\b.*|undecided|average|fair|ok|okay|medium|moderate|(?:about the )?same"
)
_NON_ANSWER = re.compile(
    r"(?:i )?(?:don'?t|do not) know|not applicable|does not apply|no (?:opinion|answer|response)"
    r"|prefer not to (?:say|answer)|refused|not sure|unsure|unknown|can'?t say"
)
#: The number in "1 - Never" or "Agree (4)".
_NUMBERING = re.compile(r"^\(?\d+ ?[-=.:)]? ?(?=[a-z])| ?\(\d+\)$")


def order_answers(level_counts: dict[str, int]) -> tuple[str, ...] | None:
    """Return the levels of a rating scale in ascending order, or None for any other text.

    Non-answers such as "Don't know" are omitted.
    """
    answers = {level: _normalise_answer(level) for level in level_counts}
    answers = {
        level: answer for level, answer in answers.items() if not _NON_ANSWER.fullmatch(answer)
    }
    min_count = (1 - _MAX_OTHER_FRACTION) * sum(map(level_counts.__getitem__, answers))
    for ranks in (*_FIXED_RANKS, _rank_composed_answers(list(answers.values()))):
        ranked = {level: ranks[answer] for level, answer in answers.items() if answer in ranks}
        is_strict_order = len(set(ranked.values())) == len(ranked) >= _MIN_ANSWER_COUNT
        if is_strict_order and sum(map(level_counts.__getitem__, ranked)) >= min_count:
            return tuple(sorted(ranked, key=ranked.__getitem__))
    return None


def _normalise_answer(level: str) -> str:
    key = (normalise_level(level) or "").replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    return re.sub(r"[-_ ]+", " ", _NUMBERING.sub("", key)).strip(" .")


def _rank_composed_answers(answers: list[str]) -> dict[str, float]:
    """Score the answers around the adjective that most of them share: negative, 0 or positive."""
    scores_by_adjective: dict[str, dict[str, float]] = {}
    for answer in answers:
        if not (match := _COMPOSED_ANSWER.fullmatch(answer)):
            continue
        strength = _MODIFIER_STRENGTHS.get(match["before"] or match["after"], _UNMODIFIED_STRENGTH)
        adjective, factor = _RELATED_ADJECTIVES.get(match["adjective"], (match["adjective"], 1))
        scores_by_adjective.setdefault(adjective, {})[answer] = strength * factor
        if negated := _NEGATION.fullmatch(adjective):
            scores_by_adjective.setdefault(negated[1], {})[answer] = -strength
    scores = max(scores_by_adjective.values(), key=len, default={})
    return scores | dict.fromkeys(filter(_MIDPOINT.fullmatch, answers), 0.0)
