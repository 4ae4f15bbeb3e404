"""Whether batches of neighbouring frames, which make training fast, cost a small CNN any accuracy."""

import pandas as pd

from sed.cli.reproduce import Result, main
from sed.papers.espi2015.experiments import Cnn, Experiments

CNN = Cnn(patch_frames=10, filter_size=5, filters=10, pool_bins=2, pool_frames=2)
BATCH_FRAMES, RUN_FRAMES, SEEDS = 512, (1, 8, 32), (0, 1)


def neighbours(experiments: Experiments) -> Result:
    def train(run_frames: int, seed: int) -> pd.DataFrame:
        changes = {"schedule.batch_frames": BATCH_FRAMES, "schedule.run_frames": run_frames, "seed": seed}
        return experiments.runs(experiments.cnns([CNN], changes)).assign(run_frames=run_frames)

    runs = pd.concat(train(run_frames, seed) for run_frames in RUN_FRAMES for seed in SEEDS)
    table = runs[["run_frames", "seed", "validation_merit", "frame_score_percent", "aed_acc_percent"]]
    title = f"Espi et al.: batches of {BATCH_FRAMES} frames, in runs of neighbours, whatever the budget sets elsewhere"
    return Result(title, experiments.protocol, table, runs)


if __name__ == "__main__":
    main(__file__, Experiments, neighbours)
