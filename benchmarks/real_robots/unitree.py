"""A Unitree Go2 and an Aliengo that swing their legs in the air."""

from collections.abc import Iterator

from benchmarks.real_robots.evidence import Plot, Row
from benchmarks.real_robots.fits import DATA, SCENES, Fits, rms_error

_LOGS = DATA / "unitree_air"


def compare(fits: Fits) -> Iterator[Row | Plot]:
    logs, held_out = _LOGS / "aliengo_slow.csv", _LOGS / "aliengo_fast.csv"
    aliengo = fits.automatic("aliengo", SCENES / "aliengo.yaml", logs=logs, held_out=held_out)
    yield Row("Aliengo, faster motion", "mrad", 1e3 * rms_error(aliengo.held_out()), None)
    logs, held_out = _LOGS / "go2_xing_*.csv", _LOGS / "go2_xing_[89].csv"
    go2 = fits.automatic("go2", SCENES / "go2.yaml", logs=logs, held_out=held_out)
    yield Row("Go2, the same motion", "mrad", 1e3 * rms_error(go2.held_out()), None, at_most=3.5)
