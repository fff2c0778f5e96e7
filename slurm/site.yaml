# An example of a site file: what all your jobs on one cluster share. The recipe's own values win.
#   export FIC_SITE=~/site.yaml
slurm:
  partition: gpu
  account: my-project
  time: "12:00:00"
  options:
    cpus-per-task: 32  # a node has one task, which starts its ranks
    mem: 256G
  setup:
    - module load cuda
