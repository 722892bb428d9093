"""Parses a sentence into the colors of one cube and one basket. A sentence that is not understood is refused."""

import re
from itertools import pairwise
from typing import NamedTuple

from locograsp_deploy.errors import InputError

COLOURS = ("red", "blue", "green", "yellow")
MAX_INSTRUCTION_LENGTH = 500  # characters
MAX_QUOTED_WORD_LENGTH = 40  # characters of an unknown word that its error repeats

CUBE_NOUNS = {"cube", "block", "brick"}
BASKET_NOUNS = {"basket", "bin", "bucket", "container", "crate", "tub"}
NOUNS = CUBE_NOUNS | BASKET_NOUNS
LOCATION_PREPOSITIONS = {"in", "inside"}  # These can give an object's present location, or its destination.
CONTAINMENT_PREPOSITIONS = LOCATION_PREPOSITIONS | {"into"}
DESTINATION_PREPOSITIONS = CONTAINMENT_PREPOSITIONS | {"to"}
IGNORED_ADJECTIVES = {"small", "little", "big", "large", "colour", "color", "coloured", "colored"}
NEGATIONS = {"not", "no", "never", "dont", "don't", "without", "except", "instead", "avoid", "neither", "nor", "cannot"}
PICK_VERBS = {"find", "fetch", "get", "grab", "grasp", "take", "pick", "lift", "go", "carry", "bring", "move"}
PLACE_VERBS = {"drop", "put", "place", "deposit", "toss", "throw", "stick", "set", "goes"}
ARTICLES = {"the", "a", "an", "that", "this", "of"}
POLITE_WORDS = {"please", "now", "hey", "robot", "thanks", "thank", "can", "could", "would", "will", "you", "i", "i'd"}
FILLER_WORDS = {"it", "and", "then", "up", "down", "like", "want", "me", "for", "should"}
# Any other word might change the meaning, as "from", "beside" and "or" do.
VOCABULARY = NOUNS.union(
    COLOURS, DESTINATION_PREPOSITIONS, PICK_VERBS, PLACE_VERBS, ARTICLES, POLITE_WORDS, FILLER_WORDS
)
USAGE_HINT = f'say, for example, "Drop the red cube into the blue basket"; the colours are {", ".join(COLOURS)}'


class Instruction(NamedTuple):
    """The cube to pick, and the basket to drop it into.

    Attributes:
        cube: The index of the cube's color in `COLOURS`.
        basket: The index of the basket's color in `COLOURS`.
    """

    cube: int
    basket: int

    def __str__(self) -> str:
        """Return a sentence that `parse_instruction` parses to this instruction."""
        return f"Drop the {COLOURS[self.cube]} cube into the {COLOURS[self.basket]} basket"


class _Mentions(NamedTuple):
    """The phrases "COLOR NOUN" for one type of object: their colors, and the word before each, ignoring articles."""

    colors: set[str]
    preceding_words: set[str]


def parse_instruction(sentence: str) -> Instruction:
    """Return the instruction that `sentence` gives, or raise `InputError` with the reason and what was understood."""
    if len(sentence) > MAX_INSTRUCTION_LENGTH:
        raise InputError(f"the instruction is over {MAX_INSTRUCTION_LENGTH} characters; {USAGE_HINT}")
    words = _split_words(sentence)
    cubes = _find_mentions(words, CUBE_NOUNS)
    baskets = _find_mentions(words, BASKET_NOUNS)
    problem = _describe_problem(words, cubes, baskets)
    if problem is not None:
        phrases = [f"the {color} cube" for color in sorted(cubes.colors)]
        phrases += [f"the {color} basket" for color in sorted(baskets.colors)]
        understood = " and ".join(phrases) or "nothing"
        raise InputError(f"cannot follow the instruction, as {problem}. Understood: {understood}; {USAGE_HINT}")
    (cube_color,) = cubes.colors
    (basket_color,) = baskets.colors
    return Instruction(COLOURS.index(cube_color), COLOURS.index(basket_color))


def _split_words(sentence: str) -> list[str]:
    normalized_sentence = sentence.lower().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    words = re.findall(r"\w+(?:'\w+)?", normalized_sentence)
    return [word for word in words if word not in IGNORED_ADJECTIVES]


def _find_mentions(words: list[str], nouns: set[str]) -> _Mentions:
    mentions = _Mentions(set(), set())
    for index, (color, noun) in enumerate(pairwise(words)):
        if color in COLOURS and noun in nouns:
            mentions.colors.add(color)
            earlier_words = [word for word in words[:index] if word not in ARTICLES]
            if earlier_words:
                mentions.preceding_words.add(earlier_words[-1])
    return mentions


def _describe_problem(words: list[str], cubes: _Mentions, baskets: _Mentions) -> str | None:
    """Return why `words` are not an instruction, or None if they are one."""
    if any(word in NEGATIONS or word.endswith("n't") for word in words):
        return "it is negated"
    for word in words:
        if word not in VOCABULARY:
            return f"{word[:MAX_QUOTED_WORD_LENGTH]!r} is not a colour or a word that I know"
    if len(cubes.colors) != 1 or len(baskets.colors) != 1 or _has_unpaired_color_or_noun(words):
        return "it must name one cube and one basket, each by one colour"
    if not _is_basket_the_destination(words, cubes, baskets):
        return "it does not say that the cube goes into the basket"
    return None


def _has_unpaired_color_or_noun(words: list[str]) -> bool:
    padded_words = ["", *words, ""]
    return any((word in COLOURS) != (next_word in NOUNS) for word, next_word in pairwise(padded_words))


def _is_basket_the_destination(words: list[str], cubes: _Mentions, baskets: _Mentions) -> bool:
    if cubes.preceding_words & CONTAINMENT_PREPOSITIONS:
        return False
    if not baskets.preceding_words & DESTINATION_PREPOSITIONS:
        return False
    # "Pick up the red cube in the blue basket" says where the cube is, not where it goes.
    has_only_pick_verbs = not PICK_VERBS.isdisjoint(words) and PLACE_VERBS.isdisjoint(words)
    return not (has_only_pick_verbs and baskets.preceding_words <= LOCATION_PREPOSITIONS)
