# The thesis's first experiment, reduced as `glas-cpu` is, to fit hours on two cores. Give --data.
dataset: {name: glas, scale: 0.25}
networks: [{name: shortres, width: 16}, {name: unet, width: 8}, {name: pan, width: 8}]
corruptions:
  - original
  - {remove: [0.1, 0.2, 0.3, 0.4, 0.5, 0.7]}
  - {sigma: [5, 10, 20]}
  - {simplify: [10, 40, 80]}
  - bb
strategies: [baseline]
seeds: [0, 1, 2]
training: {steps: 1000, batch_size: 16, patch_size: 256, learning_rate: 0.006}
