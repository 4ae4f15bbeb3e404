"""Events -> scores. The reference always comes before the estimate.

`dcase` has the challenge's event- and segment-based scores. `clear` has those of Espi et al.
`pairing` lines up two label files that spell names differently. `intervals` resamples sources.
"""
