"""Wang & Li's Table 6: the challenge's baseline on its own schedule, and again with its threshold tuned."""

from sed.cli.reproduce import Result, beside, main, published
from sed.papers.wang2017.experiments import PROTOCOL, Experiments, summarise


def table6(experiments: Experiments) -> Result:
    runs = experiments.baseline()
    table = beside(summarise(runs, ["decoding"]), published(__file__), ["event_class"])
    return Result("Wang & Li, Table 6: the baseline", PROTOCOL, table, runs)


if __name__ == "__main__":
    main(__file__, Experiments, table6)
