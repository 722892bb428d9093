"""The HTML report of an evaluation."""

from pathlib import Path

import pytest
import trimesh

import locograsp
from locograsp.visualization.charts import plot_rates


def test_report_is_self_contained_and_its_clip_can_be_paused(run_cli, browser, empty_cache, tmp_path):
    markup_name = "<img src=x onerror=alert(1)>"
    Path("set").mkdir()
    trimesh.creation.box((0.05, 0.05, 0.08)).export("set/easy.stl")
    trimesh.creation.box((0.45, 0.45, 0.45)).export(f"set/{markup_name}.stl")
    assert run_cli("eval", "vbc/teacher", "--objects=set", "--episodes=2", "--report=out")[0] == 0
    request_urls = []
    browser.on("request", lambda request: request.url.startswith("data:") or request_urls.append(request.url))
    browser.goto((tmp_path / "out/index.html").as_uri())
    text = browser.inner_text("body")
    assert "50.0% of 2 episodes" in text
    assert markup_name in text
    assert browser.locator("img").count() == 0
    assert browser.locator("h2").all_inner_texts() == [
        "Options",
        "By category",
        "By height",
        "By number of attempts",
        "The worst objects",
        "Commands over time",
        "Failures",
    ]
    options = dict(row.split("\t") for row in browser.locator("#options tr").all_inner_texts())
    assert options.items() >= {"policy": "vbc/teacher", "--objects": "set", "--episodes": "2", "--seed": "0"}.items()
    assert "the objects are not the paper's" in browser.inner_text("#comparison")
    assert "The paper" not in text
    assert "Time ran out" in browser.inner_text("#failures")

    # The 18 s timeout plays in 9 s.
    assert "2\N{MULTIPLICATION SIGN} real time" in browser.inner_text("figcaption")
    video = browser.locator("video")
    browser.wait_for_function("document.querySelector('video').readyState >= 2")
    assert video.evaluate("(video) => video.duration") == pytest.approx(9, abs=0.11)
    video.click()
    browser.wait_for_function("document.querySelector('video').currentTime > 0")
    browser.keyboard.press("Space")
    assert video.evaluate("(video) => video.paused && !video.ended")
    browser.screenshot(path=tmp_path / "report.png", full_page=True)
    assert len(request_urls) == 1


def test_slim_report_names_its_options_and_omits_the_papers_result(tmp_path, slim_teacher):
    locograsp.evaluate(slim_teacher, episodes=1, layout="cluttered", report=tmp_path)
    page = (tmp_path / "index.html").read_text()
    assert "By stage" in page
    assert "Arm targets" in page
    assert "<th>--layout</th><td>cluttered</td>" in page
    assert "78.3" not in page


def test_low_level_report_lists_its_metrics(tmp_path, low_level):
    metrics = locograsp.evaluate(low_level, episodes=2, simplified=True, report=tmp_path)
    page = (tmp_path / "index.html").read_text()
    assert f"{metrics['speed_error_mps']:.4g}" in page
    assert "--simplified" in page


def test_shape_encoder_report_names_its_generated_objects(tmp_path):
    locograsp.evaluate("vbc/shape_encoder", episodes=4, report=tmp_path)
    page = (tmp_path / "index.html").read_text()
    assert "<th>--objects</th><td>4 generated</td>" in page
    assert "--episodes" not in page


def test_a_task_without_a_presenter_gets_a_report_with_a_clip(tmp_path, recurrent_policy):
    locograsp.evaluate(recurrent_policy, episodes=1, report=tmp_path)
    page = (tmp_path / "index.html").read_text()
    assert "Time ran out before the success condition was met." in page
    assert page.count("<video") == 1
    assert "By category" not in page


def test_chart_labels_are_plain_text():
    svg = plot_rates({r"<script>$\frac$": 0.5}, {}, {})
    assert r"&lt;script&gt;$\frac$" in svg


def test_published_rates_are_plotted_only_if_a_name_matches():
    assert "The paper" in plot_rates({"ball": 0.5}, {}, {"ball": 0.9})
    assert "The paper" not in plot_rates({"tools": 0.5}, {}, {"ball": 0.9})
