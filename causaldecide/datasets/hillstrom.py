"""Kevin Hillstrom's e-mail trial (MineThatData e-mail challenge, 2008)."""

import os
from pathlib import Path
from typing import Any

import pandas as pd

from causaldecide.core.errors import InputError

URL = (
    "http://www.minethatdata.com/"
    "Kevin_Hillstrom_MineThatData_E-MailAnalytics_DataMiningChallenge_2008.03.20.csv"
)
COLUMNS = [
    *("recency", "history_segment", "history", "mens", "womens", "zip_code", "newbie", "channel"),
    *("segment", "visit", "conversion", "spend"),
]
ROWS_AND_VISITS = {
    "Mens E-Mail": [21_307, 3_894],
    "No E-Mail": [21_306, 2_262],
    "Womens E-Mail": [21_387, 3_238],
}


def fetch_hillstrom(
    path: str | os.PathLike[str] | None = None,
    *,
    cache: str | os.PathLike[str] | None = None,
    url: str = URL,
) -> pd.DataFrame:
    """Return Hillstrom's 64,000 customers, downloading them once.

    ``segment`` is the arm and ``visit`` the usual outcome. ``conversion`` and ``spend`` come after
    the e-mail, so they are not covariates. Copies differ in their line ends, so the file is
    checked by its parsed content.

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

    def download(address: str, target: str, owner: Any) -> None:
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
            "Get the file another way and pass it as path=."
        ) from error
    return _read(cached)


def _read(path: Any, source: Any = None) -> pd.DataFrame:
    problem = f"{source or path} is not Hillstrom's file"
    try:
        frame = pd.read_csv(path)
    except (OSError, ValueError, EOFError) as error:
        raise InputError(f"{problem}: {error}") from error
    if list(frame.columns) != COLUMNS:
        raise InputError(f"{problem}: its columns differ. Remove it, or give another copy.")
    counts = frame.groupby("segment")["visit"].agg(["size", "sum"]).T.to_dict("list")
    if counts != ROWS_AND_VISITS or frame.isna().any(axis=None):
        raise InputError(
            f"{problem}: it has {len(frame):,} rows, with rows and visits by arm {counts}, or "
            "empty cells. Remove it, or give another copy."
        )
    return frame
