"""Where a detector goes wrong, under its streaming decoding."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from sed import plots
from sed.corpora.corpus import Recording, Scene
from sed.corpora.mixing import Mixture
from sed.evaluation.heard import THRESHOLDS, Heard
from sed.events import Event, frame_span
from sed.metrics.alarms import overlap
from sed.tables import printable

WORST = 3  # errors of each kind and class


def recall_by_ratio(heard: list[Heard]) -> pd.DataFrame:
    rows = pd.DataFrame(
        {"condition": one.condition, "event_class": one.label, "ratio": scene.insert.ebr_db, "found": len(m.found)}
        for one in heard
        for scene, m in zip(one.scenes, one.streamed, strict=True)
        if isinstance(scene, Mixture) and scene.insert
    )
    if rows.empty:
        return rows
    table = rows.pivot_table("found", ["condition", "event_class"], "ratio")
    return table.rename(columns=lambda ratio_db: f"{ratio_db:+g} dB").reset_index()


def cross_triggers(heard: list[Heard]) -> pd.DataFrame:
    """Busy scenes are left out, because their other sounds would be blamed on the event."""
    rows = []
    for one in (one for one in heard if one.condition != "busy"):
        row: dict[str, Any] = {"condition": one.condition, "event_class": one.label}
        for other in one.info.labels:
            set_off = one.sets_off(other)
            row[f"as {other}"] = sum(set_off) / len(set_off) if set_off else None
        rows.append(row)
    return pd.DataFrame(rows).astype({f"as {label}": float for label in heard[0].info.labels})


def worst_errors(heard: list[Heard]) -> pd.DataFrame:
    """The false alarms with the highest scores and the misses with the lowest, each from another file."""
    rows = pd.DataFrame(row for one in heard for row in _errors(one))
    if rows.empty:
        return rows
    ranked = rows.sort_values(["event_class", "error", "rank"]).drop_duplicates(["event_class", "error", "heard_in"])
    return ranked.groupby(["event_class", "error"]).head(WORST).drop(columns="rank")


def _errors(heard: Heard) -> Iterator[dict[str, Any]]:
    column = heard.info.labels.index(heard.label)
    for scene, scores, matching in zip(heard.scenes, heard.scores, heard.streamed, strict=True):
        for kind, sign, events in (("false alarm", -1, matching.false), ("miss", 1, matching.missed)):
            for event in events:
                peak = float(scores[frame_span(event, heard.info.hop_s), column].max(initial=0))
                row = {"event_class": heard.label, "error": kind, "score": peak, "condition": heard.condition}
                yield row | _place(scene, event) | {"rank": sign * peak}


def _place(scene: Scene, event: Event) -> dict[str, Any]:
    """A mixture has the name that `sedlite mix` gives it, and `heard_in` is the corpus file that sounds there."""
    if isinstance(scene, Recording):
        start_s = scene.clip.span_s[0] if scene.clip.span_s else 0
        return {"file": scene.clip.path.name, "time_s": start_s + event.onset, "heard_in": scene.name}
    origin = scene.name
    if isinstance(scene, Mixture):
        inserted = any(overlap(event, true) for true in scene.events)
        origin = (scene.insert.clip if scene.insert and inserted else scene.background).path.name
    return {"file": scene.name, "time_s": event.onset, "heard_in": origin}


def plot_curves(heard: list[Heard], path: Path) -> None:
    """Recall against false alarms as the threshold moves. A dot marks the model's own."""
    conditions = sorted({one.condition for one in heard})
    with plots.figure(path, 1 + 4.5 * len(conditions), 4) as drawn:
        [panels] = drawn.subplots(1, len(conditions), sharex=True, sharey=True, squeeze=False)
        for panel, condition in zip(panels, conditions, strict=True):
            own, lines = [one for one in heard if one.condition == condition], []
            for one in own:
                curve = pd.DataFrame(one.operating_point(one.match(threshold)) for threshold in THRESHOLDS)
                lines += panel.plot(curve.false_alarms_per_hour, curve.recall)
                point = one.operating_point(one.streamed)
                panel.plot(point["false_alarms_per_hour"], point["recall"], "o", color=lines[-1].get_color())
            panel.set_xscale("symlog", linthresh=1)
            panel.xaxis.set_major_formatter("{x:g}")
            panel.set(title=condition, xlabel="false alarms an hour", ylim=(0, 1))
        panels[0].set(ylabel="recall", xlim=(-0.1, None))
        panels[0].legend(lines, [printable(one.label) for one in own], loc="lower right")
