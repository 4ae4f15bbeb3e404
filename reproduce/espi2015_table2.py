"""Espi et al.'s Table 2: the best single DNN, the multi-resolution DNNs, and the paper's three best CNNs."""

import pandas as pd

from sed.cli.reproduce import Result, main, published
from sed.papers.espi2015.experiments import TABLE2_CNNS, Experiments


def table2(experiments: Experiments) -> Result:
    dnns = {patch_frames: experiments.dnns(patch_frames) for patch_frames in (10, 20, 30)}
    best = max((dnn for group in dnns.values() for dnn in group), key=lambda dnn: dnn.outcome.tuned.merit)
    recipe = best.trial.recipe
    # In the order of the published rows, and then one of our own.
    systems = {f"{best.trial.name} (validation's best)": [best]}
    systems |= {f"multi-resolution, {patch_frames} frames": group for patch_frames, group in dnns.items()}
    systems |= {cnn.trial.name: [cnn] for cnn in experiments.cnns(TABLE2_CNNS)}
    systems["the best DNN without pretraining"] = experiments.dnns(
        recipe.patch_frames, [recipe.front_end.frame_ms], pretrained=False
    )

    ours = pd.DataFrame({"system": name} | experiments.score(group).as_percent() for name, group in systems.items())
    table = ours.join(published(__file__)[["frame_score_percent", "aed_acc_percent"]].add_prefix("paper_"))
    runs = experiments.runs([network for group in list(systems.values())[1:] for network in group])
    return Result("Espi et al., Table 2: the three systems", experiments.protocol, table, runs)


if __name__ == "__main__":
    main(__file__, Experiments, table2)
