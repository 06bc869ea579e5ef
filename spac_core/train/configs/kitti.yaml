# Table 4: fine-tune PCN weights on PCN's cars, thinned as LiDAR would leave them, and test on KITTI's.
base: pcn-cars
data:
  thin: true
  test: kitti
epochs: 600
batch_size: 32
learning_rate: 0.0001
