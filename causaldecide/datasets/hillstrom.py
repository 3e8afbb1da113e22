"""Kevin Hillstrom's e-mail trial (MineThatData e-mail challenge, 2008)."""

import hashlib
from pathlib import Path

import pandas as pd

from causaldecide.core.errors import InputError
from causaldecide.core.spelling import argument
from causaldecide.core.types import PathLike

URL = (
    "http://www.minethatdata.com/"
    "Kevin_Hillstrom_MineThatData_E-MailAnalytics_DataMiningChallenge_2008.03.20.csv"
)
COLUMNS = [
    *("recency", "history_segment", "history", "mens", "womens", "zip_code", "newbie", "channel"),
    *("segment", "visit", "conversion", "spend"),
]
# Of the parsed table, written out again in one fixed way.
SHA256 = "8702ca0e49248b524b249ef75ff04ae0543efb6a0838f67549bb5112bb197858"


def fetch_hillstrom(
    path: PathLike | None = None, *, cache: PathLike | None = None, url: str = URL
) -> pd.DataFrame:
    """Return Hillstrom's 64,000 customers, downloading them once.

    ``segment`` is the arm and ``visit`` the usual outcome. ``conversion`` and ``spend`` come after
    the e-mail, so they are not covariates. Copies differ in their line ends, so the file is
    checked by a hash of its parsed content.

    Parameters
    ----------
    path : path
        A local copy (CSV, perhaps compressed) to read instead.
    cache : path
        The download folder; by default the user's cache folder.
    url : str
        Where to download from.
    """
    if path is not None:
        return _read(path)
    import pooch

    def download(address: str, target: str, owner: object) -> None:
        # pooch moves the file into the cache only if this returns, so a bad one is never kept.
        pooch.HTTPDownloader(timeout=30)(address, target, owner)
        _read(target, address)

    folder = pooch.os_cache("causaldecide") if cache is None else Path(cache)
    store = pooch.create(folder, "", registry={"hillstrom.csv": None}, urls={"hillstrom.csv": url})
    try:
        cached = store.fetch("hillstrom.csv", downloader=download)
    except OSError as error:
        raise InputError(
            f"Could not download {url} ({type(error).__name__}). "
            f"Get the file another way and pass it as {argument('path')}."
        ) from error
    return _read(cached)


def _read(path: PathLike, source: PathLike | None = None) -> pd.DataFrame:
    problem = f"{source or path} is not Hillstrom's file"
    try:
        frame = pd.read_csv(path)
    except (OSError, ValueError, EOFError) as error:
        raise InputError(f"{problem}: {error}") from error
    if list(frame.columns) != COLUMNS:
        raise InputError(f"{problem}: its columns differ. Remove it, or give another copy.")
    text = frame.to_csv(index=False, lineterminator="\n", float_format="%.2f")
    if hashlib.sha256(text.encode()).hexdigest() != SHA256:
        raise InputError(
            f"{problem}: its {len(frame):,} rows differ from the published 64,000. Remove it, or "
            "give another copy."
        )
    return frame
