"""From a sweep to its objects: frames, ground removal, clustering and free space."""
