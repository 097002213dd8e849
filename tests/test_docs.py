"""The manual's commands run, its links lead somewhere, and the reference is the schemas'."""

import re
import runpy
import shlex
import sys
from pathlib import Path

import pytest

from fatbit.cli.main import main
from tests.digits import write_digits

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / "docs" / page).read_text(encoding="utf-8"), re.M | re.S)


def test_the_tutorial_and_then_the_python_example(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write_digits(tmp_path, name="model")
    Path("digits.npz").rename("data.npz")
    (problem,) = blocks("tutorial.md", "yaml")
    Path("problem.yaml").write_text(problem)
    for line in "".join(blocks("tutorial.md", "sh")).splitlines():
        monkeypatch.setattr(sys, "argv", shlex.split(line))
        with pytest.raises(SystemExit) as stopped:
            main()
        assert stopped.value.code == 0, (line, capsys.readouterr().err)
    assert "after the kill" in capsys.readouterr().out
    assert {"small.onnx", "report.html", "system.fatbit", "timings.csv"} <= {path.name for path in tmp_path.iterdir()}

    (example,) = blocks("commands.md", "python")
    exec(example, {})
    assert capsys.readouterr().out.startswith("optimal")
    assert Path("four_bits.onnx").stat().st_size < Path("model.onnx").stat().st_size / 2


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_reference_is_up_to_date():
    for name, text in runpy.run_path(str(ROOT / "docs" / "reference.py"))["pages"]().items():
        assert (ROOT / "docs" / name).read_text(encoding="utf-8") == text, "run: python docs/reference.py"
