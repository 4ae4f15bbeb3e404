"""Espi et al.'s Figure 2: footsteps and a phone ring, seen through 10 ms and 90 ms frames."""

from pathlib import Path

import pandas as pd

from sed.cli.reproduce import Result, main
from sed.papers.espi2015.experiments import Experiments
from sed.plots import figure
from sed.tables import printable
from sed.training.settings import Spectrum

SPECTRA = [Spectrum(frame_ms, hop_ms=10, mel_bands=None) for frame_ms in (10, 90)]


def figure2(experiments: Experiments) -> Result:
    examples = experiments.examples("footsteps", "phone")

    def plot(path: Path) -> None:
        from sed.training.frontend import FrontEnd

        with figure(path, 10, 6) as drawn:
            for row, spectrum in zip(
                drawn.subplots(2, len(examples), sharey=True, squeeze=False), SPECTRA, strict=True
            ):
                for panel, (label, samples) in zip(row, examples.items(), strict=True):
                    power = FrontEnd(spectrum)(samples[None])[0].numpy()
                    extent = (0, len(power) * spectrum.hop_s, 0, spectrum.sample_rate / 2000)
                    panel.imshow(
                        power.T, origin="lower", aspect="auto", extent=extent, cmap="magma", vmin=power.max() - 16
                    )
                    panel.set(title=f"{printable(label)}, {spectrum.frame_ms:g} ms frames", xlabel="time (s)")
                row[0].set(ylabel="frequency (kHz)")

    table = pd.DataFrame({"frame_ms": s.frame_ms, "bins": s.bands, "resolution_hz": 1000 / s.frame_ms} for s in SPECTRA)
    return Result("Espi et al., Figure 2: time against frequency", "log power of training clips", table, plot=plot)


if __name__ == "__main__":
    main(__file__, Experiments, figure2)
