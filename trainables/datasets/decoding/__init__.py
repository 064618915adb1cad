"""From one image, slide or annotation file to arrays."""
