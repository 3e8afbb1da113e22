import causaldecide as cd
from causaldecide.r_host import helpers, hosted


def test_a_method_whose_types_are_imported_lazily_has_a_manual_and_can_be_called():
    assert "ax: Axes | None = None" in helpers.manual("Analysis.plot")
    assert hosted.call_checked(cd.plan(0.1, 0.02).plot, (), {}).get_ylabel() == "Chance"
