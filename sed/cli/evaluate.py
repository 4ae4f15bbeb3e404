"""sedlite evaluate"""

import json
from argparse import Namespace
from pathlib import Path

from sed.cli import common
from sed.detector import Detector
from sed.errors import InputError
from sed.evaluation import FileModel, Model, evaluate
from sed.training.runs import Run


def run(arguments: Namespace) -> None:
    if arguments.plot and arguments.plot.suffix != ".png":  # so that it cannot be one of the inputs
        raise InputError(f"{arguments.plot}: the picture's name must end in .png")
    per_hour = arguments.false_alarms
    if Path(arguments.model).is_dir():
        model: Model = Run(arguments.model, false_alarms_per_hour=per_hour)
    else:
        model = FileModel(Detector(arguments.model, false_alarms_per_hour=per_hour))
    result = evaluate(model, common.location(arguments).load(), arguments.split)
    if arguments.json:
        tables = {"scores": result.table} | result.details
        rows = {
            name: json.loads(table.to_json(orient="records", double_precision=15)) for name, table in tables.items()
        }
        print(json.dumps({"protocol": result.protocol} | rows, indent=2))
    else:
        print(result)
    if arguments.plot:
        if result.plot is None:
            raise InputError(f"{arguments.model}: has no threshold to move, so there is no curve to plot")
        result.plot(arguments.plot)
