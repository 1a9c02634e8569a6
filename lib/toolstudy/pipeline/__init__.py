"""From notebooks to an output folder: plan, run, report, put in place, verify."""
