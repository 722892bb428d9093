"""Videos, previews, reports and the live viewer. All that is specific to a task comes from that task's presenter."""

REPORT_FILE = "index.html"  # in the directory that `eval --report` names
