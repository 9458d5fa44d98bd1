"""A template with the quality issues of its image."""

from dataclasses import dataclass

from faceverify.arrays import FloatArray


@dataclass(frozen=True, eq=False)
class Probe:
    template: FloatArray
    quality_issues: tuple[str, ...] = ()
