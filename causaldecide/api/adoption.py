"""Taking a forest that the user fitted with grf wherever an estimates table is expected."""

from typing import TYPE_CHECKING, Any

from causaldecide.core.types import Frame

if TYPE_CHECKING:
    from rpy2.robjects import ListVector

# An estimates table, or a forest that was fitted with grf.
type Estimated = Frame | ListVector
_R_OBJECTS = ("rpy2", "causaldecide.bridge")


def as_estimates(estimates: Estimated, **context: Any) -> Frame:
    """The table of a grf forest's estimates. Anything else is returned as it is."""
    if any(kind.__module__.startswith(_R_OBJECTS) for kind in type(estimates).__mro__):
        # Whoever holds an R object has started R already; nobody else pays for these imports.
        from causaldecide.learners.forest.user_forest import forest_estimates

        return forest_estimates(estimates, **context)
    return estimates
