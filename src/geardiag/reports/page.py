"""Self-contained HTML pages."""

import base64
import io
from datetime import date
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from geardiag.reports.wording import in_unit, with_interval


def as_png(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png")
    return buffer.getvalue()


def render_page(template: str, **values: Any) -> str:
    environment = Environment(
        loader=PackageLoader("geardiag.reports", "pages"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["share"] = with_interval
    environment.filters["in_unit"] = in_unit
    environment.filters["percent"] = "{:.1%}".format
    environment.filters["inline"] = lambda png: f"data:image/png;base64,{base64.b64encode(png).decode()}"
    return environment.get_template(template).render(values, today=date.today())
