import json
from pathlib import Path

import pytest
from playwright.sync_api import expect
from typer.testing import CliRunner

from fatbit.cli.main import app
from fatbit.planner import Planner
from fatbit.service.pages.report import render_report
from tests.service.harness import easy_problem
from tests.service.pages.views import card, hover_over, part, running_on

EXAMPLES = Path(__file__).parents[3] / "examples"
MARKUP = {
    "cpu": "<img src=x onerror=a()>",
    "npu": "</script><b>&amp;",
    "gpu": "__proto__",
    "usb": "<a href='//a.invalid'>usb</a>",
    "detector": "<i>d</i><br>%{x}",
    "classifier": "constructor",
    "camera": "$content<!--",
}


@pytest.fixture
def report_of(page, tmp_path):
    """Opens a problem's report. It must then have asked for no other file."""
    out, asked = tmp_path / "report.html", []
    page.on("request", lambda request: request.url.startswith("data:") or asked.append(request.url))

    def open_report(problem, *options):
        if isinstance(problem, dict):
            (tmp_path / "problem.json").write_text(json.dumps(problem))
            problem = tmp_path / "problem.json"
        command = ["map", problem, "--report", out, "--data-dir", tmp_path, *options]
        result = CliRunner().invoke(app, list(map(str, command)), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        page.goto(out.as_uri())
        return Planner(tmp_path).map(problem)

    yield open_report
    assert asked in ([], [out.as_uri()])


def test_a_report_shows_the_mapping_its_failures_and_its_frontier(page, report_of):
    answer = report_of(EXAMPLES / "gesture.yaml", "--frontier", "power_w", "latency_ms")
    expect(page.locator(".page .badge")).to_have_text("Optimal, proved")
    expect(page.locator("[data-total=power_w] strong")).to_have_text("9.11")
    for network, placement in answer.placements.items():
        expect(running_on(page, placement.processor)).to_contain_text([network])
    expect(page.locator(".wires g")).to_have_count(6)
    expect(page.locator(".estimated")).to_have_count(0)

    part(page, "gpu_b").click()
    expect(page.locator(".panel")).to_contain_text("gpu_b → gpu_a")
    expect(page.locator("[data-total=power_w] strong")).to_have_text("12.66")
    expect(running_on(page, "gpu_b")).to_have_count(0)
    part(page, "dsp").click(modifiers=["Shift"])
    expect(page.get_by_role("alert")).to_contain_text("not prepared")

    row = card(page, "All failures").get_by_role("row").filter(has_text="gpu_a down")
    expect(row.locator(".cell")).to_have_text(["", "", "×", "", "×"])
    row.click()
    expect(page.locator(".panel .swatch")).to_have_text(["audio_lstm", "fusion_mlp"])
    expect(page.locator(".panel .badge")).to_have_text(["Degraded", "Optimal for what it keeps"])

    last = card(page, "Trade-offs").locator(".point").last
    expect(hover_over(page, last)).to_be_visible()
    page.mouse.down()
    page.mouse.up()
    expect(page.locator(".panel h2")).to_have_text("A point of the frontier")
    fastest = card(page, "Trade-offs").get_by_role("row").last.get_by_role("cell").nth(1).inner_text()
    expect(page.locator("[data-total=latency_ms] strong")).to_have_text(fastest.removesuffix(" ms"))


def test_ids_that_look_like_markup_stay_text(page, report_of):
    text = json.dumps(easy_problem())
    for name, markup in MARKUP.items():
        text = text.replace(f'"{name}"', json.dumps(markup))
    report_of(json.loads(text))
    expect(running_on(page, MARKUP["npu"])).to_have_text([MARKUP["detector"], MARKUP["classifier"]])
    expect(page.locator(".ytick text")).to_contain_text([MARKUP["cpu"], MARKUP["npu"], MARKUP["usb"][:20]])
    label = page.locator(".bartext").filter(has_text=MARKUP["detector"])
    expect(hover_over(page, label)).to_contain_text(f"{MARKUP['detector']}, frame 0int8 on {MARKUP['npu']}")
    part(page, MARKUP["npu"]).click()
    expect(running_on(page, MARKUP["gpu"])).to_contain_text([MARKUP["detector"]])
    expect(page.locator("main").locator("img, b, i, a, br, script")).to_have_count(0)


def test_estimates_and_unknown_figures_are_marked(page, report_of):
    answer = report_of(EXAMPLES / "jobs" / "cubesat.yaml")
    estimated = [network for network, placement in answer.placements.items() if placement.basis != "measured"]
    assert 0 < len(estimated) < len(answer.placements)
    expect(page.locator(".chip.estimated .name")).to_have_text(estimated)
    expect(card(page, "Placement").get_by_role("row").filter(has_text="≈").locator(".swatch")).to_have_text(estimated)
    expect(page.locator("[data-total=power_w]")).to_contain_text("From estimated latencies")
    lacking = page.locator(".tile").filter(has_text="Unknown for")
    assert {tile.get_attribute("data-total") for tile in lacking.all()} == answer.incomplete.keys()

    page.get_by_role("button", name="eclipse", exact=True).first.click()
    expect(page.locator("[data-total=power_w]")).to_contain_text("of 4 W")


def test_an_unproved_answer_is_not_called_optimal(page, tmp_path):
    planner = Planner(tmp_path)
    answer = planner.map(easy_problem(fallbacks={"depth": 0}))
    planner.store.mappings.put_answer(answer.but(status="feasible", bound=0.8 * answer.objective))
    (out := tmp_path / "report.html").write_bytes(render_report(planner, answer.id, "cut short"))
    page.goto(out.as_uri())
    expect(page.locator(".page")).to_contain_text("Feasible, not proved best")
    expect(page.locator(".page")).to_contain_text("20.0% less")
    assert "optimal" not in page.locator("main").inner_text().lower()
