"""Fine-tuning the LiDAR model on a bag from the sensor that it is to serve."""
