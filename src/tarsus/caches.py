"""Where results that are costly to compute are kept from one run to the next."""

import os
from pathlib import Path

import platformdirs


def cache_folder(kind: str) -> Path:
    """It may not exist yet. TARSUS_CACHE moves all of them."""
    return Path(os.environ.get("TARSUS_CACHE") or platformdirs.user_cache_dir("tarsus"), kind)
