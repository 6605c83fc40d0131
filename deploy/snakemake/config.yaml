# This profile runs each of Snakemake's rules as a Rota job:
#
#   snakemake --profile "$(rota snakemake profile)"
#
# `rota` must be on the PATH, and ROTA_DIR names the instance if it is not the default one.
cluster: rota-submit
cluster-status: rota-status
cluster-cancel: rota-cancel
jobs: 100
max-jobs-per-second: 100
max-status-checks-per-second: 100
# Snakemake would otherwise give every rule 1,000 MB, and Rota enforces a stated size.
default-resources: [mem_mb=0, disk_mb=0]
