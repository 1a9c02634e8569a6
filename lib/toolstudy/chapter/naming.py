"""What workflows, scenarios and the library's own words are called in print."""

from typing import Any

from toolstudy.chapter import frames, wording
from toolstudy.dataset import Dataset
from toolstudy.language import translate
from toolstudy.settings.design import Design

# On an axis or in a legend, the values of these columns are the data's own words.
_AS_WRITTEN = ("task", "unit", "tool", "model")


class Names:
    def __init__(self, data: Dataset | None) -> None:
        self._design = data.design if data else Design()
        self._ran = set(data.steps["workflow"].unique() if data else [])
        self._models = set(data.steps["model"].unique() if data else [])

    def workflow(self, key: str) -> str:
        """The name of a workflow, or of a pair such as "B − E". Anything else stays as it is."""
        arms = key.split(" − ")
        if not all(arm in self._design.workflows or arm in self._ran for arm in arms):
            return key
        names = (wording.workflow(arm, self._design) for arm in arms)
        return f" {translate('against')} ".join(names)

    def scenario(self, key: Any) -> str:
        return self._design.scenario_label(str(key))

    def in_figure(self, value: str, column: str) -> str:
        """The name of a tick or an entry of the legend. `column` is empty where it is unknown."""
        if column == "scenario":
            return self.scenario(value)
        if column in _AS_WRITTEN or value in self._models:
            return value
        named = self.workflow(value)
        return named if named != value or value in self._ran else translate(value)

    def in_table(self) -> dict[str, frames.Format]:
        """The formats of the columns that hold workflows or scenarios."""

        def workflows(keys: Any) -> str:
            names = [self.workflow(str(k)) for k in (keys if isinstance(keys, list) else [keys])]
            return ("; " if "," in "".join(names) else ", ").join(names)

        names = dict.fromkeys(["workflow", "workflows", "pair", "treatment", "control"], workflows)
        return {**names, "scenario": self.scenario}
