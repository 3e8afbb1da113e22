"""The link from results to their notebook display, which loads only when a notebook asks."""

from typing import Any


def notebook_html(result: Any) -> str:
    from causaldecide.reporting.notebook import html

    return html(result)
