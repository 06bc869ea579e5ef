# The shipped model, fine-tuned on the bag that is given as --data.
initial_weights: lidar
bag:
  share: 0.5
  proposals:
    batch_size: 2
data:
  scans:
    shards: 8
    validation_shards: 1
  shape_share: 0.25
steps: 600
batch_size: 96
learning_rate: 0.0001
warmup_steps: 20
validate_every: 100
