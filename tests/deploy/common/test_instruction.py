"""Parsing a sentence into the colors of a cube and a basket."""

import pytest

from locograsp.errors import InputError
from locograsp_deploy.common.instruction import Instruction, parse_instruction


@pytest.mark.parametrize(
    "sentence",
    [
        "Drop the blue cube into the red basket",
        "put the blue block in the red bin",
        "  PUT THE BLUE CUBE IN THE RED BASKET!!\r\n",
        "Please, pick up the small blue block and then place it inside the red bucket. Thanks!",
        "In the red basket, drop the blue cube",
        "Go to the blue-coloured cube, and take it to the red bin",
        "I\N{RIGHT SINGLE QUOTATION MARK}d like you to put the blue cube into the red basket",
        "blue cube in red basket",
    ],
)
def test_paraphrases_parse_to_the_same_instruction(sentence):
    assert str(parse_instruction(sentence)) == "Drop the blue cube into the red basket"


def test_every_instruction_round_trips_through_its_sentence():
    instructions = [Instruction(cube, basket) for cube in range(4) for basket in range(4)]
    assert [parse_instruction(str(instruction)) for instruction in instructions] == instructions


@pytest.mark.parametrize(
    ("sentence", "cause", "understood"),
    [
        ("Drop the purple cube into the blue basket", "'purple'", "the blue basket;"),
        ("Drop the dark red cube into the blue basket", "'dark'", "the red cube and the blue basket"),
        ("Don't drop the red cube into the blue basket", "negated", "the red cube"),
        ("Drop the red cube, not the green cube, into the blue basket", "negated", "the green cube and the red cube"),
        ("Drop the red or green cube into the blue basket", "'or'", "the green cube"),
        ("Drop the red and green cube into the blue basket", "one cube and one basket", "the green cube"),
        ("Drop the red cube and the green cube into the blue basket", "one cube and one basket", "the green cube"),
        ("Drop the red cube and the cube into the blue basket", "one cube and one basket", "the red cube"),
        ("Drop the cube into the blue basket", "one cube and one basket", "the blue basket;"),
        ("Take the red cube out of the blue basket", "'out'", "the red cube"),
        ("Pick up the red cube in the blue basket", "goes into", "the red cube"),
        ("Drop the blue basket into the red cube", "goes into", "the red cube"),
        ("Put the red box in the blue basket", "'box'", "the blue basket;"),
        ("", "one cube and one basket", "nothing"),
    ],
)
def test_an_ambiguous_sentence_is_refused_with_its_cause_and_its_parsed_objects(sentence, cause, understood):
    with pytest.raises(InputError) as error:
        parse_instruction(sentence)
    assert cause in str(error.value)
    assert f"Understood: {understood}" in str(error.value)


def test_a_sentence_over_the_length_limit_is_refused():
    with pytest.raises(InputError, match="over 500"):
        parse_instruction("please " * 100_000)
