"""sedlite evaluate"""

import json
from argparse import Namespace
from pathlib import Path

from sed.cli import common
from sed.detector import Detector
from sed.evaluation import FileModel, evaluate
from sed.training.runs import Run


def run(arguments: Namespace) -> None:
    model = Run(arguments.model) if Path(arguments.model).is_dir() else FileModel(Detector(arguments.model))
    result = evaluate(model, common.location(arguments).load(), arguments.split)
    if arguments.json:
        tables = {"scores": result.table, "confusion": result.confusion}
        rows = {name: table.to_dict("records") for name, table in tables.items() if table is not None}
        print(json.dumps({"protocol": result.protocol} | rows, indent=2))
    else:
        print(result)
