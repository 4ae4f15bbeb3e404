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
        rows = json.loads(result.table.to_json(orient="records"))
        print(json.dumps({"protocol": result.protocol, "scores": rows}, indent=2))
    else:
        print(result)
