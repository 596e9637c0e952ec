"""How any exercise is checked: cases, probe, judge, score and report."""
