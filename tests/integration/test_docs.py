"""The Markdown pages agree with the result files, with each other and with the code."""

import re
import runpy
from pathlib import Path

import pytest

from locograsp.tasks.pick import rewards as pick_rewards
from locograsp.tasks.place import rewards as place_rewards
from locograsp.tasks.tracking import rewards as tracking_rewards

ROOT = Path(__file__).parents[2]
PAGE_PATHS = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("deploy/*.md")])
REWARDS_BY_SECTION = {
    "Tracking": (tracking_rewards.REWARD_TERMS, tracking_rewards.DEFAULT_WEIGHTS),
    "Pick": (pick_rewards.REWARD_TERMS, pick_rewards.DEFAULT_REWARD_WEIGHTS),
    "Place": (place_rewards.REWARD_TERMS, place_rewards.DEFAULT_REWARD_WEIGHTS),
}


@pytest.fixture(scope="module")
def generator():
    return runpy.run_path(str(ROOT / "docs/generate_results.py"))


def read_prose(path):
    """Return a page without its fenced code blocks."""
    return re.sub(r"^```.*?^```", "", path.read_text(encoding="utf-8"), flags=re.MULTILINE | re.DOTALL)


def list_anchors(path):
    """Return the anchors that GitHub makes from a page's headings."""
    headings = re.findall(r"^#+ (.*)", read_prose(path), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def find_broken_links(path):
    broken_links = []
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", read_prose(path)):
        file_name, _, anchor = link.partition("#")
        target_path = path.parent / file_name if file_name else path
        if not target_path.exists() or (anchor and anchor not in list_anchors(target_path)):
            broken_links.append(link)
    return broken_links


def read_documented_weights(section_title):
    section = read_prose(ROOT / "docs/observations.md").split(f"\n## {section_title}\n")[1]
    table = section.split("| Reward term |")[1].split("\n\n")[0]
    return {name: float(weight) for name, weight in re.findall(r"^\| `(\w+)` \| (\S+) \|", table, re.MULTILINE)}


def test_generated_regions_are_current(generator):
    for page in generator["PAGES"]:
        text = (ROOT / page).read_text(encoding="utf-8")
        assert generator["fill_regions"](text) == text, f"{page} is stale; run `python docs/generate_results.py`"


def test_every_generated_table_stands_on_exactly_one_page(generator):
    text = "".join(read_prose(ROOT / page) for page in generator["PAGES"])
    region_names = [name for _, name, _ in generator["REGION_PATTERN"].findall(text)]
    assert sorted(region_names) == sorted(generator["REGION_BUILDERS"])


def test_every_result_file_has_a_recorded_command(generator):
    paths = [*ROOT.glob("checkpoints/*/*.json"), *ROOT.glob("docs/results/*.json")]
    result_files = {path.relative_to(ROOT).as_posix() for path in paths if path.stem not in ("sources", "published")}
    assert result_files == set(generator["load_result"]("sources")["files"])


@pytest.mark.parametrize("path", PAGE_PATHS, ids=lambda path: path.relative_to(ROOT).as_posix())
def test_relative_links_and_anchors_resolve(path):
    assert find_broken_links(path) == []


def test_a_missing_file_or_anchor_counts_as_a_broken_link(tmp_path):
    path = tmp_path / "page.md"
    path.write_text("# The `run` command\n[a](#the-run-command) [b](#other) [c](missing.md) [d](page.md)")
    assert find_broken_links(path) == ["#other", "missing.md"]


@pytest.mark.parametrize("section_title", REWARDS_BY_SECTION)
def test_every_reward_term_is_listed_with_its_default_weight(section_title):
    terms, default_weights = REWARDS_BY_SECTION[section_title]
    expected_weights = {name: default_weights.get(name, 0) for name in terms}
    assert read_documented_weights(section_title) == expected_weights
