# The second part of the shipped model's training: its pose stage learns the crops that the proposal network cuts.
base: lidar
initial_weights: lidar
data:
  scans:
    shards: 120
    validation_shards: 4
  streets:
    sweeps:
      shards: 35
  shape_share: 0
  overturned_share: 0.02
steps: 4000
batch_size: 256
learning_rate: 0.0004
warmup_steps: 50
weight_decay: 0.01
validate_every: 1000
validation_batches: 24
cuda_graph: false
