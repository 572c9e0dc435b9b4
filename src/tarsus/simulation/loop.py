"""The compiled run loop: steer, step, sense, tick the controllers, record."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tarsus.control import Steering, Ticker, steer, tick
from tarsus.engine import (
    PEAKS,
    RUNNING,
    SENSES,
    Constant,
    Instruments,
    Model,
    Row,
    State,
    Table,
    Work,
    World,
    bundle,
    entry,
    inline,
    measure,
    take_substep,
    track_peaks,
    write_outputs,
)
from tarsus.model import Array


class Head(Row):
    period: Constant[int]  # steps between two rows
    groups: Constant[int]  # of channels, that a row needs
    rows: int  # written to the block so far
    current: int  # the groups of `Tape.outputs` that belong to the clock's time


@bundle
class Tape(NamedTuple):
    head: Table[Head]  # one row
    outputs: Array
    columns: NDArray[np.int64]  # of the outputs, to record


class Arguments(NamedTuple):
    """The tables that `advance` takes."""

    model: Model
    state: State
    work: Work
    world: World
    instruments: Instruments
    steering: Steering
    tickers: Table[Ticker]
    tape: Tape


@entry
def advance(
    model: Model,
    state: State,
    work: Work,
    world: World,
    instruments: Instruments,
    steering: Steering,
    tickers: Table[Ticker],
    tape: Tape,
    block: Array,
    steps: int,
    groups: int,
) -> None:
    """Take steps, recording into `block` while it has room. Then bring `groups` of the outputs up to date."""
    clock, head, dt = state.clock[0], tape.head[0], model.settings[0].dt
    for _ in range(steps):
        if clock.index % head.period == 0:
            clock.sweeps, clock.residual, clock.peaks_are_recorded = 0, 0.0, True
        steer(steering, state, dt)
        head.current = 0
        while True:
            take_substep(model, state, work, world)
            if clock.status != RUNNING:
                return
            if head.groups & PEAKS:
                track_peaks(model, state, work, tape.outputs)
            if clock.parts_left == 0:
                break
        recording = head.rows < len(block) and clock.index % head.period == 0
        measuring = len(instruments.sensors) > 0 and clock.index >= instruments.schedule[0].due
        _refresh(model, state, work, tape, (head.groups if recording else 0) | (SENSES if measuring else 0))
        if measuring:
            measure(instruments, clock.index, tape.outputs)
        if recording:
            _record(tape, block[head.rows])
            head.rows += 1
        for index in range(len(steering.streams)):
            stream = steering.streams[index]
            if stream.ticker >= 0 and clock.index % stream.period == 0:
                _refresh(model, state, work, tape, SENSES)
                tick(tickers[stream.ticker], clock.index * dt, tape.outputs, steering.wishes)
    _refresh(model, state, work, tape, groups)


@inline
def _refresh(model: Model, state: State, work: Work, tape: Tape, groups: int) -> None:
    head = tape.head[0]
    if groups & ~head.current:
        write_outputs(model, state, work, groups & ~head.current, tape.outputs)
        head.current |= groups


@inline
def _record(tape: Tape, row: Array) -> None:
    if len(tape.columns) == len(tape.outputs):
        for column in range(len(row)):
            row[column] = tape.outputs[column]
    else:
        for column in range(len(row)):
            row[column] = tape.outputs[np.uint64(tape.columns[column])]
