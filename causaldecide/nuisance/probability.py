from causaldecide.nuisance.models import *  # noqa: F403
