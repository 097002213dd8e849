# The placement that the site's owner already has, scored against the best one. Its figures are illustrative.
hardware: camera_site.yaml
application: camera_site.yaml
timings: camera_site_timings.csv
objective: {cost: 1}
limits: {power_w: 30, cost: 500}
fallbacks: {depth: 0}
pinned: {detect: hailo, plates: coral1, faces: coral1}
