"""A workflow is data: tool sets, a gate, a prompt, and whether there is a scratchpad."""

import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import msgspec

from toolrig import machines
from toolrig.gates import DiscoveryGate, Gate, StateGate
from toolrig.world import RigError, Tool

BUILT_IN = Path(__file__).with_name("workflows.toml")


class Workflow(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """One entry of a workflow file; docs/workflows.md explains the keys."""

    name: str
    label: str = ""
    world: Literal["editor", "places"] = "editor"
    toolsets: tuple[str, ...] = ("primitives",)
    scratchpad: bool = False
    gate: Literal["open", "discovery", "lock", "fsm", "batching_fsm", "selective"] = "open"
    enforce: bool = True
    hide: bool = True
    instruction: str = ""
    published: tuple[int, int] | None = None

    def new_gate(self, tools: Sequence[Tool]) -> Gate:
        """The gate as it stands at the start of a step."""
        if self.gate == "open":
            return Gate()
        if self.gate == "discovery":
            return DiscoveryGate(tools)
        fsm = machines.fsm(planning=self.scratchpad, macros=any("macro" in t.roles for t in tools))
        machine = {
            "lock": machines.LOCK,
            "selective": machines.SELECTIVE,
            "fsm": fsm,
            "batching_fsm": machines.batching(fsm),
        }[self.gate]
        return StateGate(machine, hide=self.hide, enforce=self.enforce)


class _File(msgspec.Struct, forbid_unknown_fields=True):
    workflows: dict[str, dict[str, object]]
    instructions: dict[str, str] = {}


def read_workflows(paths: Sequence[Path] = ()) -> dict[str, Workflow]:
    """The built-in workflows and those of `paths`, with their instructions spelt out."""
    workflows: dict[str, Workflow] = {}
    instructions = {"": ""}
    for path in [BUILT_IN, *paths]:
        place = str(path)
        try:
            file = msgspec.convert(tomllib.loads(path.read_text("utf-8-sig")), _File)
            instructions |= file.instructions
            for name, fields in file.workflows.items():
                place = f"{path}, workflow {name}"
                workflow = msgspec.convert(fields | {"name": name}, Workflow)
                if name in workflows:
                    raise ValueError("this name is taken; choose another")
                if workflow.instruction not in instructions:
                    raise ValueError(f"add {workflow.instruction!r} to [instructions]")
                text = instructions[workflow.instruction].strip()
                workflows[name] = msgspec.structs.replace(workflow, instruction=text)
        except (ValueError, msgspec.ValidationError) as error:
            raise RigError(f"{place}: {error}. docs/workflows.md gives the format.") from None
    return workflows
