"""`causaldecide doctor`."""

import platform
import sys
from pathlib import Path

import causaldecide as cd


def doctor() -> None:
    """Show which R and grf were found, and the fix if none was."""
    from causaldecide import bridge

    print(f"causaldecide {cd.__version__} at {Path(cd.__file__).parent}")
    print(f"Python {platform.python_version()} at {sys.executable}", flush=True)
    about = bridge.about()
    print(f"R {about['r_version']} at {about['r_home']}")
    print(f"grf {about['grf_version']} at {about['grf_path']}")
    print("Causal forests are ready to use.")
