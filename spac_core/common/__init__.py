"""What every layer shares: class names, limits, typed settings, atomic files and progress lines."""
