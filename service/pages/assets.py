"""What the dashboard and the report are both made of."""

from importlib.util import find_spec
from pathlib import Path

STATIC = Path(__file__).with_name("static")


def plotly_script() -> Path:
    """The copy of plotly.js that the plotly package ships. The package itself is never imported."""
    spec = find_spec("plotly")
    assert spec and spec.origin, "plotly is a dependency"
    return Path(spec.origin).with_name("package_data") / "plotly.min.js"


def content_policy(*allowed: str) -> str:
    """Nothing may load or run but what is `allowed`. Plotly styles its charts inline, and saves them as blobs."""
    always = ("default-src 'none'", "img-src data: blob:", "base-uri 'none'", "form-action 'none'")
    return "; ".join((*always, *allowed))
