from itertools import pairwise, permutations, product

import numpy as np
import pandas as pd
from pytest import approx
from support.verdicts import arm, load, turns

from toolstudy import stats


def bunching(*steps):
    data = load(arm("A", "1 " * len(steps), turns=list(steps)))
    return stats.error_after_error(data.calls)


def test_three_errors_in_a_row():
    row = bunching(turns("rrr...")).iloc[0]
    assert (row["observed"], row["expected"], row["p"]) == approx((2, 1, 1 / 5))


def test_p_is_that_of_all_shuffles_within_steps():
    steps = ["r.rr", "rr...", "r", "r.r", "rr"]

    def pairs(steps):
        return sum(pair == ("r", "r") for step in steps for pair in pairwise(step))

    shuffles = [pairs(each) for each in product(*(set(permutations(step)) for step in steps))]
    row = bunching(*map(turns, steps)).iloc[0]
    assert (row["observed"], row["expected"]) == approx((3, np.mean(shuffles)))
    assert row["p"] == approx(np.mean(np.array(shuffles) >= 3))


def test_retries_and_blocks_can_be_left_out():
    step = turns("rrbb..")
    step[0]["calls"][1]["arguments"] = step[0]["calls"][0]["arguments"]
    table = bunching(step)
    assert table[["errors", "observed"]].to_numpy().tolist() == [[4, 3], [1, 0]]
    assert table["p"].iloc[1] == 1


def test_hard_steps_alone_do_not_look_like_a_cascade():
    rng, rejected = np.random.default_rng(0), []
    for _ in range(60):
        failed = rng.random((40, 10)) < rng.beta(1, 3, (40, 1))
        calls = pd.DataFrame({"row": np.repeat(range(40), 10), "call": range(400)}).assign(
            model="m", outage=False, tool="edit", arguments=range(400),
            status=np.where(failed.ravel(), "rejected", "ok"),
        )  # fmt: skip
        rejected.append(stats.error_after_error(calls)["p"].iloc[0] < 0.05)
    assert np.mean(rejected) <= 0.1
