# What this node should have, thresholds, silences and intervals. None of it is required.
# share/hca_exporter/config.example.yml, usually under /usr, shows every setting.
# `systemctl reload hca_exporter` applies a change.
