import json
import zipfile

import yaml
from playwright.sync_api import expect

from tests.service.harness import Process, easy_problem, hard_problem
from tests.service.pages.views import card, part, running_on


def press(page, name):
    page.get_by_role("button", name=name).first.click()


def solve(page, service, text):
    page.goto(str(service.http.base_url))
    page.get_by_label("The problem").fill(text)
    press(page, "Solve")


def file(name, content):
    return {"name": name, "mimeType": "application/octet-stream", "buffer": content}


def test_the_page_may_load_nothing_from_elsewhere(http):
    policy = http.get("/").headers["content-security-policy"].split("; ")
    assert {"default-src 'none'", "script-src 'self'", "connect-src 'self'", "frame-ancestors 'none'"} <= set(policy)


def test_an_example_is_solved_failed_and_bundled(page, service):
    page.goto(str(service.http.base_url))
    press(page, "gesture.yaml")
    press(page, "Solve")
    expect(page.locator(".page .badge")).to_have_text("Optimal, proved")
    expect(card(page, "Schedule").locator(".bartext")).to_contain_text(["video_cnn"])
    expect(page.locator(".pill.fatal")).to_have_text(["cpu", "gpu_a"])

    part(page, "gpu_b").click()
    part(page, "dsp").click(modifiers=["Shift"])
    expect(page.locator(".panel")).to_contain_text("solved when asked for")
    expect(running_on(page, "gpu_a")).to_contain_text(["video_cnn"])
    press(page, "Back to the mapping")
    expect(running_on(page, "gpu_b")).to_have_text(["video_cnn"])

    press(page, "Find the frontier")
    expect(card(page, "Trade-offs").get_by_role("row").nth(1)).to_contain_text("9.11 W")
    with page.expect_download() as download:
        press(page, "Download the bundle")
    assert zipfile.is_zipfile(download.value.path())

    card(page, "Trade-offs").locator("button.link").last.click()
    press(page, "Its failures and bundle")
    expect(page.get_by_role("heading", level=1)).to_contain_text("gesture.yaml: Power 9.15 W")
    expect(card(page, "All failures")).to_be_visible()

    page.get_by_role("link", name="Mappings").click()
    expect(page.get_by_role("row").filter(has=page.get_by_text("gesture.yaml", exact=True))).to_contain_text("9.11")


def test_an_error_is_shown_at_its_line_and_an_infeasible_problem_is_mended(page, service):
    text = yaml.safe_dump(easy_problem())
    solve(page, service, text.replace("deadline_ms", "dead<b>line"))
    line = 1 + text[: text.index("deadline_ms")].count("\n")
    expect(page.get_by_role("alert")).to_contain_text(f"line {line}, application.networks[2].dead<b>line")
    expect(page.locator(".mark")).to_have_css("--line", str(line))

    page.get_by_label("The problem").fill(text.replace("deadline_ms: 80", "deadline_ms: 1"))
    press(page, "Solve")
    expect(card(page, "These conflict")).to_contain_text("/application/networks/2/deadline_ms")
    press(page, "Apply")
    expect(page.locator(".page .badge")).to_have_text("Optimal, proved")

    page.once("dialog", lambda question: question.accept())
    press(page, "Edit the problem")
    mended = yaml.safe_load(page.get_by_label("The problem").input_value())
    assert 1 < mended["application"]["networks"][2]["deadline_ms"] < 80


def test_a_problem_starts_from_the_catalogue_with_its_own_files(page, service):
    page.goto(str(service.http.base_url))
    page.get_by_label("Hardware").select_option("raspberry-pi-5")
    press(page, "Start")
    expect(page.get_by_role("heading", name="raspberry-pi-5.yaml")).to_be_visible()
    press(page, "Solve")
    expect(card(page, "Placement")).to_contain_text("estimated")

    problem = easy_problem(timings="sheets/my times.csv", fallbacks={"depth": 0}, pinned={})
    problem["application"]["networks"] = [
        {"id": "mine", "inputs": ["camera"], "model": "tiny.onnx", "dataset": "tiny.npz", "processors": ["cpu"]}
    ]
    page.get_by_role("link", name="Problem").click()
    expect(page.get_by_label("The problem")).to_be_visible()
    page.locator("input[type=file]").set_input_files(
        [
            file("mine.yaml", yaml.safe_dump(problem).encode()),
            file("my times.csv", b"network,processor,latency_ms\nmine,cpu,7.25\n"),
            file("tiny.onnx", service.http.get("/v1/models/example/onnx").content),
            file("tiny.npz", service.http.get("/v1/datasets/example/file").content),
        ]
    )
    expect(page.locator(".aside .badge")).to_have_count(3)
    press(page, "Solve")
    expect(card(page, "Placement")).to_contain_text("7.25 ms")
    variants = card(page, "Variants for mine")
    expect(variants.get_by_text("placed")).to_have_count(1)

    page.get_by_role("link", name="Models").click()
    page.goto(f"{service.http.base_url}#models/example")
    page.get_by_label("Bits").fill("3")
    press(page, "Make variants")
    expect(page.get_by_role("cell", name="3", exact=True)).to_be_visible()
    expect(page.locator(".xtitle")).to_contain_text(["Packed weights (KiB)", "Layer"])


def test_a_section_in_another_file_is_asked_for_and_then_used(page, service):
    whole = easy_problem(fallbacks={"depth": 0})
    solve(page, service, "# hardware: old.yaml\n" + yaml.safe_dump(whole | {"hardware": "parts/my box.yaml"}))
    expect(page.get_by_role("alert")).to_contain_text("cannot read my box.yaml")
    page.locator("input[type=file]").set_input_files([file("my box.yaml", yaml.safe_dump(whole).encode())])
    expect(page.locator(".aside .badge")).to_have_text(["parts/my box.yaml"])
    press(page, "Solve")
    expect(running_on(page, "npu")).to_have_text(["detector", "classifier"])


def test_a_long_solve_is_watched_and_stopped(page, service):
    solve(page, service, json.dumps(hard_problem()))
    expect(page.locator(".page")).to_contain_text("The best so far")
    press(page, "Stop")
    expect(page.locator(".page .badge")).to_have_text("Feasible, not proved best")
    page.get_by_role("link", name="Jobs").click()
    expect(page.get_by_role("row").nth(1)).to_contain_text("Cancelled")


def test_a_service_with_keys_asks_for_one(page, tmp_path):
    with Process("serve", tmp_path / "data", api_keys="reader:ro") as service:
        page.goto(str(service.http.base_url))
        for key, advice in (("wrong", "until this tab is closed"), ("reader", "refused")):
            expect(page.get_by_role("dialog")).to_contain_text(advice)
            page.get_by_label("API key").fill(key)
            press(page, "Use it")
        press(page, "Solve")
        expect(page.get_by_role("alert")).to_contain_text("read-only")
