"""The kinds of part. A new one is a `Part` that adds rows to the network, and needs no compiled code."""

from geardiag.plant.parts import cylinders, general, restrictors, selector, supply, valves
from geardiag.plant.parts.kind import Part

KINDS: dict[str, type[Part]] = {
    each.kind: each
    for each in (
        supply.Pump,
        supply.PressureSwitch,
        supply.Accumulator,
        restrictors.Filter,
        restrictors.Line,
        restrictors.Restrictor,
        restrictors.Consumer,
        valves.CheckValve,
        valves.ReliefValve,
        valves.SequenceValve,
        valves.PilotValve,
        selector.Selector,
        cylinders.Cylinder,
        cylinders.Leg,
        cylinders.LockActuator,
        cylinders.Snubber,
        general.Junction,
    )
}
HEADINGS: dict[str, type[Part]] = {
    each.kind: each
    for each in (
        general.Oil,
        general.Orifice,
        general.Tank,
        general.Supply,
        general.Lever,
        general.Cycle,
        general.Manual,
    )
}
