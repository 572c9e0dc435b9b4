"""The time that is shown, and how it moves."""

from dataclasses import dataclass


@dataclass
class Playhead:
    start: float
    end: float  # of what there is to show
    time: float
    speed: float = 1.0
    is_playing: bool = True
    is_growing: bool = False  # a simulator goes on from `end`

    def advance(self, seconds: float) -> None:
        """By some time on the wall clock. At the end it stops, unless a simulator can catch up."""
        if self.is_playing:
            self.time += self.speed * seconds
            if self.time >= self.end and not self.is_growing:
                self.time, self.is_playing = self.end, False

    def seek(self, time: float) -> None:
        self.time, self.is_playing = min(max(time, self.start), self.end), False

    def step(self, seconds: float) -> None:
        """Unlike a seek, a step may lead a simulator on."""
        wanted = min(self.time, self.end) + seconds
        self.seek(wanted)
        if self.is_growing and wanted > self.end:
            self.time = wanted

    def toggle(self) -> None:
        if not self.is_playing and self.time >= self.end and not self.is_growing:
            self.time = self.start
        self.time, self.is_playing = min(self.time, self.end), not self.is_playing
