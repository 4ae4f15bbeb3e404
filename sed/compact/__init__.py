"""Our own detector: one small causal network for all classes, trained on mixtures that are never heard twice."""
