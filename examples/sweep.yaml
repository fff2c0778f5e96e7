# A sweep of your own: each recipe is run in each variant with each seed, as one Slurm job array.
#   fic submit examples/sweep.yaml --out runs/own-sweep --print
recipes: [smoke]  # shipped names, or files beside this one
seeds: [0, 1]
keys:  # for every run
  eval.views: [full, sharded]
variants:
  main: {}
  reverse-kl: {distil.divergence: reverse_kl}
  distil-only: {warm_start: null}
