"""Small imitations of the official corpora's layouts and file formats, made of toy sounds."""

import hashlib

import numpy as np
import soundfile
import soxr
import yaml

from sed.corpora import toy, tut2017

OFFICIAL = dict(zip(("devtrain", "devtest", "evaltest"), np.array(tut2017.OFFICIAL_HASHES)[[0, 0, 1]], strict=True))


def write_wav(path, samples, rate=44_100, subtype="PCM_24"):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, 0.4 * soxr.resample(samples, toy.RATE, rate) / np.abs(samples).max(), rate, subtype)


def write_text(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def python2_yaml(value):
    return (
        yaml.safe_dump(value)
        .replace("classname: ", "classname: !!python/unicode ")
        .replace("filename: ", "filename: !!python/unicode ")
    )


def tut_sources(root, sizes, *, screened=(), background_s=6):
    """`sizes` maps a subset to its numbers of backgrounds and of each class's events. Most files are hard links."""
    rng, data = np.random.default_rng(0), root / "TUT-rare-sound-events-2017-development/data/source_data"

    def one_of_few(path, number, make):
        if number < 8:
            write_wav(path, make(), rate=48_000 if number == 1 else 44_100)
        else:
            path.hardlink_to(path.with_name(f"{path.stem.rpartition('_')[0]}_{number % 8}.wav"))

    for subset, (n_backgrounds, *n_events) in sizes.items():
        backgrounds = [
            {"filepath": f"audio/{subset}_{n}.wav", "classname": "park", "classid": 1} for n in range(n_backgrounds)
        ]
        for number, entry in enumerate(backgrounds):
            one_of_few(data / "bgs" / entry["filepath"], number, lambda: toy.background(rng, background_s))
        events = {}
        for (label, make), count in zip(toy.SOUNDS.items(), n_events, strict=True):
            events[label] = [
                {"audio_filename": f"{subset}_{n}.wav", "segment": [0.25, 0.7 + n / 1000]} for n in range(count)
            ]
            for number, entry in enumerate(events[label]):
                one_of_few(
                    data / "events" / label / entry["audio_filename"], number, lambda make=make: np.pad(make(rng), 4000)
                )
        write_text(data / f"cv_setup/bgs_{subset}.yaml", python2_yaml(backgrounds))
        write_text(data / f"cv_setup/events_{subset}.yaml", python2_yaml(events))
    rows = [f"{name}.wav,x,," for name in screened] + ["devtrain_0.wav,,,"]
    write_text(data / "bgs/bg_screening.csv", "\n".join(["file,babycry,glassbreak,gunshot", *rows]))
    return root


def tut_mixtures(root, subsets, *, baseline=False, patched=False, count=12, duration_s=3):
    """Ready-made mixtures. The last baby cry mixture of each development subset is one that the patch removes."""
    for subset in subsets:
        rng = np.random.default_rng(list(subset.encode()))
        tree = (
            f"generated_data/mixtures_{subset}_0123abcd"
            if baseline
            else f"data/mixture_data/{subset}/{OFFICIAL[subset]}"
        )
        for label, make in toy.SOUNDS.items():
            doomed = sorted(tut2017.PATCHED_OUT.get((subset, label), []))
            numbers = [n for n in range(count + len(doomed)) if n not in doomed][: count - bool(doomed)] + doomed[:1]
            rows, recipes = {}, []
            for index, number in enumerate(numbers):
                name = f"mixture_{subset}_{label}_{number:03d}_{hashlib.md5(rng.bytes(8)).hexdigest()}.wav"
                samples, listed = toy.background(rng, duration_s), f"{tree}/audio/{name}" if baseline else name
                recipes.append({"bg_path": f"audio/{number}.wav", "ebr": -np.inf, "mixture_audio_filename": name})
                rows[name] = listed
                if index % 2 == 0:
                    sound, onset_s = make(rng), rng.uniform(0, duration_s - 2)
                    samples[int(onset_s * toy.RATE) :][: len(sound)] += 2 * sound / sound.std()
                    recipes[-1] |= {"event_path": f"{label}/{index // 4}.wav", "ebr": 6.0}
                    rows[name] += f"\t{onset_s}\t{onset_s + len(sound) / toy.RATE}\t{label}"
                write_wav(root / tree / "audio" / name, samples)
            event_list = root / tree / f"meta/event_list_{subset}_{label}.csv"
            if patched and doomed:
                write_text(event_list.with_name(event_list.name + tut2017.RETIRED), "\n".join(rows.values()) + "\n")
                (root / tree / "audio" / name).rename(root / tree / "audio" / (name + tut2017.RETIRED))
                del rows[name]
            write_text(event_list, "\n".join(rows.values()) + "\n")
            write_text(event_list.with_name(f"mixture_recipes_{subset}_{label}.yaml"), python2_yaml(recipes))
    return root


def dcase2016(root):
    rng = np.random.default_rng(0)
    sounds = {"phone": toy.cry, "keysDrop": toy.glass, "doorslam": toy.shot, "speech": toy.speech}
    for label, make in sounds.items():
        for number in (3, 17, 40):
            write_wav(
                root / f"dcase2016_task2_train_dev/dcase2016_task2_train/{label}{number:03d}.wav",
                make(rng),
                subtype="PCM_16",
            )
    for folder, name in (
        ("dcase2016_task2_train_dev/dcase2016_task2_dev", "dev"),
        ("dcase2016_task2_test_public", "test"),
    ):
        samples, rows = toy.background(rng, 24), []
        for slot, (label, make) in enumerate(sounds.items()):
            sound = make(rng)
            samples[(5 * slot + 4) * toy.RATE :][: len(sound)] += 8 * sound / sound.std()
            rows.append(f"{5 * slot + 4}\t{5 * slot + 4 + len(sound) / toy.RATE}\t{label.removesuffix('Drop')}\n")
        write_wav(root / folder / f"sound/{name}_1_ebr_6_nec_1_poly_0.wav", samples, subtype="PCM_16")
        write_text(root / folder / f"annotation/{name}_1_ebr_6_nec_1_poly_0.txt", "".join(rows))
    return root
