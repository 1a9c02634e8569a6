"""The README quotes what figures/ holds."""

import re
from pathlib import Path

import pandas as pd

ROOT = Path(__file__).parents[1]
README = (ROOT / "README.md").read_text("utf-8")
# Every number of the findings, in their order.
QUOTED = """OpenModelOverviewPassRate OpenModelOverviewJudgedSteps OpenModelSynthesisSharedTasks
    OverviewJudgedSteps FfFourMacrosPassedHigh
    OpenModelFfOneDocumentInTheRequestPassed OpenModelFfOneRecoveryRate FfOneFailedCalls FfOneCalls
    OpenModelFfTwoIrrelevantToolsPassed OpenModelFfTwoDiscoveryPassed
    FfTwoBloatTokens FfTwoDiscoveryTokens FfTwoDiscoveryCalls
    OpenModelOverviewTextPassRate OpenModelOverviewLockPassRate
    FfThreeEnforcedAgainstNoneCalls FfThreeInstructionCalls
    OpenModelOverviewIndexPassRate OpenModelOverviewTextPassRate OpenModelOverviewBothPassRate
    FfFourMacrosCalls FfFourMacrosTokens FfFourMacrosCheckedShare FfFourPrimitivesCheckedShare
    FixedWorkflowTurnsRatio FixedWorkflowTokensRatio PublishedGapToM
    PublishedStudyCannotBeChecked"""


def test_each_number_of_the_findings_is_a_macro_of_the_figures():
    saved = pd.concat(pd.read_csv(path, dtype=str) for path in ROOT.glob("figures/**/numbers.csv"))
    texts = saved.set_index("macro")["text"].str.removeprefix("'").to_dict()
    texts["FfFourMacrosPassedHigh"] = f"{float(texts['FfFourMacrosPassedHigh']):.0f}"
    findings = README[README.index("**Main findings**") : README.index("## Where")]
    numbers = re.findall(r"(?<![\w.-])[×+−]?\d(?:[\d,.]*\d)?%?", findings)
    assert numbers == [texts[macro] for macro in QUOTED.split()]
