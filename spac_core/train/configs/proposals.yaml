# The shipped proposal network, which finds the road users in a bare sweep. It learns from simulated streets alone.
model:
  kind: proposals
  labels: [vehicle, large_vehicle, pedestrian, cyclist, unknown]
data:
  sweeps:
    shards: 100
steps: 26500
batch_size: 4
optimiser: muon
learning_rate: 0.003
warmup_steps: 100
weight_decay: 0.03
validate_every: 2000
